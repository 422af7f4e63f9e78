//! `warpmill schema`.

use crate::common::{Folder, output};

#[test]
fn it_lists_each_column_with_its_type() {
    let table = "town,n,x,open,day,at\nBonn,1,0.5,true,2026-01-02,2026-01-02 03:04:05\n";
    let listed = "column,type\ntown,text\nn,int64\nx,float64\nopen,bool\nday,date\nat,timestamp\n";
    assert_eq!(output(&["schema"], table), listed);
    assert_eq!(output(&["schema"], ""), "column,type\n");
}

#[test]
fn the_types_hold_for_all_rows_of_all_files() {
    let folder = Folder::with(format!("a,b\n{}1.5,1\n", "3,1\n".repeat(200_000)));
    folder.write("u.csv", "a,b\n1,0.5\n");
    folder.gives("schema t.csv", "a,float64 b,int64");
    folder.gives("schema '*.csv'", "a,float64 b,float64");
    folder.gives("schema t.csv --types b:text", "a,float64 b,text");
}

#[test]
fn it_tells_of_guesses_and_faults() {
    let folder = Folder::with("Title\n\na,b\nx,1\ny,2\n");
    folder.notes("schema t.csv", "above the header");
    folder.write("counts.csv", "2,3,names\n1,2,3,4,5\n6,7,8,9,0\n");
    folder.refuses("schema counts.csv --header", "the row has 5 cells");
    folder.refuses("schema none.csv", "none.csv: No such file");
}
