//! From the words of a query to a program for each output column.

use column::{Error, Kind, Names, Result, quoted};
use expr::layout::*;
use expr::{Catalog, Compiler, Explosion, Expr, Programs, Typed, parse, parse_items};
use formats::input::{Options, Source};
use formats::output::{OutputType, Piece, Prepared, Style, Writer};

/// A list column whose items become rows.
#[derive(Debug, Clone, Default)]
pub struct List {
    /// The column, or an expression that gives text.
    pub column: String,
    /// What is between the items of plain text. Without it, lists are in brackets.
    pub separator: Option<String>,
    /// The columns over which each item's own items are spread, with commas between.
    pub into: Option<String>,
    /// The column that numbers the items.
    pub index: Option<String>,
    /// Whether an empty list gives one row.
    pub keep_empty: bool,
}

/// The rows with the best values, which are then the only ones.
#[derive(Debug, Clone, Default)]
pub struct Top {
    /// The column or expression.
    pub column: String,
    /// How many rows, of each group if there are groups.
    pub rows: usize,
    /// Whether the smallest value is the best.
    pub smallest: bool,
    /// The keys of the groups.
    pub by: Option<String>,
}

/// How rows are ranked.
pub struct Ranking {
    pub value: Span,
    /// The programs that give the keys' texts.
    pub keys: Vec<Span>,
    pub rows: usize,
    /// All ones if the smallest value is the best, and else zero.
    pub flip: i64,
}

/// A conversion, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// The list to explode first, if any.
    pub list: Option<List>,
    /// Which rows are kept.
    pub filter: Option<String>,
    /// Which of those are the best, if only they are kept.
    pub top: Option<Top>,
    /// How many are kept.
    pub limit: Option<usize>,
    /// The output columns, if not all.
    pub select: Option<String>,
    /// Output columns to leave out.
    pub exclude: Option<String>,
    /// Whether columns of numbers may go without a survey. If the job then finds a fault in the
    /// data, only a run without this tells whether there is one.
    pub hasty: bool,
}

impl Query {
    /// The options of its input, with the names that it uses.
    pub fn options(&self, options: Options) -> Options {
        let list = self.list.as_ref().map(|list| list.column.as_str());
        let ranked = self.top.as_ref().map(|top| top.column.as_str());
        let keys = self.top.as_ref().and_then(|top| top.by.as_deref());
        let chosen = self.select.as_deref().or(self.exclude.as_deref());
        options.mentioning([list, ranked, keys, self.filter.as_deref(), chosen])
    }

    /// Whether each row of the input is one of the result.
    pub fn keeps_every_row(&self) -> bool {
        self.list.is_none() && self.filter.is_none() && self.top.is_none() && self.limit.is_none()
    }
}

/// What the devices do with each row.
pub struct Plan {
    pub programs: Programs,
    /// Empty if all rows are kept.
    pub filter: Span,
    pub ranking: Option<Ranking>,
    pub outputs: Vec<Typed>,
    /// The type of each output. One of Arrow's is a column that passes through as it is stored.
    pub types: Vec<OutputType>,
    pub writer: Writer,
    /// The columns from this one on are an item's own items.
    pub first_part: usize,
    pub skip_bad: bool,
    /// Whether rows reach the sink as columns, so that it can count them.
    pub counted: bool,
}

impl Plan {
    pub fn prepare(&self, piece: Piece) -> Prepared {
        if self.counted { Prepared::Piece(piece) } else { self.writer.prepare(piece) }
    }

    pub fn text_columns(&self) -> usize {
        self.outputs.iter().filter(|output| output.kind == Kind::Text).count()
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.outputs.iter().map(|output| output.kind).collect()
    }
}

/// Has the source explode a list, and gives the columns that are written unless others are chosen.
fn explode(list: &List, source: &mut Source) -> Result<Vec<usize>> {
    let Ok([item]) = <[_; 1]>::try_from(parse_items(&list.column, source.names())?) else {
        return Err(Error::Usage("one list is exploded at a time".into()));
    };
    let replaced =
        if let Expr::Column(name) = &item.expr { Some(source.find(name)?) } else { None };
    let name = replaced
        .filter(|_| !item.renamed)
        .map_or(item.name, |column| source.names().all()[column].clone());
    let parts =
        list.into.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned());
    let parts = Vec::from_iter(parts.zip(PART_COLUMN..));
    let explosion = Explosion {
        parts: parts.len(),
        separator: list.separator.clone().map(String::into_bytes),
        keep_empty: list.keep_empty,
        ..Explosion::default()
    };
    let mut added = Vec::from_iter(list.index.clone().map(|name| (name, INDEX_COLUMN)));
    added.extend(if parts.is_empty() { vec![(name, ITEM_COLUMN)] } else { parts });

    let names = source.names().all();
    for (at, (name, _)) in added.iter().enumerate() {
        let in_table = names
            .iter()
            .position(|other| other == name)
            .is_some_and(|column| Some(column) != replaced);
        if name.is_empty() || in_table || added[..at].iter().any(|(other, _)| other == name) {
            return Err(Error::Usage(format!(
                "the new column {} needs a name of its own",
                quoted(name.as_bytes())
            )));
        }
    }
    if list.separator.as_deref() == Some("") {
        return Err(Error::Usage("--sep cannot be empty".into()));
    }
    let mut columns = source.all_columns()?;
    let end = columns.len();
    columns
        .splice(replaced.map_or(end..end, |at| at..at + 1), names.len()..names.len() + added.len());
    source.explode(&item.expr, explosion, added).map(|()| columns)
}

/// The output columns after `--select` and `--exclude`.
fn choose_columns(query: &Query, source: &mut Source) -> Result<Vec<(String, Expr)>> {
    let all = match &query.list {
        Some(list) => explode(list, source)?,
        None => source.all_columns()?,
    };
    expr::choose_columns(source, all, query.select.as_deref(), query.exclude.as_deref())
}

fn rank(top: &Top, compiler: &mut Compiler<'_>, names: &Names) -> Result<Ranking> {
    if top.rows == 0 {
        return Err(Error::Usage("K is 0, but it must be a whole number from 1".into()));
    }
    let column = parse(&top.column, names)?;
    compiler.refuse_constant("COLUMN", &top.column, &column)?;
    let value = compiler.ranked(&column)?.program;
    let items = top.by.as_deref().map_or(Ok(Vec::new()), |text| parse_items(text, names))?;
    let keys = items.iter().map(|item| {
        compiler.refuse_constant("a key", item.expression(), &item.expr)?;
        Ok(compiler.key(&item.expr)?.program)
    });
    Ok(Ranking {
        value,
        keys: keys.collect::<Result<_>>()?,
        rows: top.rows,
        flip: -i64::from(top.smallest),
    })
}

/// Plans a query, and readies the source to hand out its chunks.
pub fn plan(query: &Query, style: &Style, source: &mut Source) -> Result<Plan> {
    if query.list.is_some() && query.top.is_some() {
        return Err(Error::Usage("the items of a list cannot be ranked in the same job".into()));
    }
    let (names, exprs): (Vec<_>, Vec<_>) = choose_columns(query, source)?.into_iter().unzip();
    let mut writer = Writer::new(style, &Names::distinct(&names))?;
    let mut compiler = Compiler::new(source, false);
    let filter = match &query.filter {
        Some(text) => compiler.number(&parse(text, source.names())?)?.program,
        None => Span::EMPTY,
    };

    let ranking = query.top.as_ref().map(|top| rank(top, &mut compiler, source.names()));
    let ranking = ranking.transpose()?;

    let field_of = |expr: &Expr| match expr {
        Expr::Column(name) => source.field(source.names().find(name)?).cloned(),
        _ => None,
    };
    let keeps_table = names == source.names().all()
        && names
            .iter()
            .zip(&exprs)
            .all(|(name, expr)| *expr == Expr::Column(name.clone()) && field_of(expr).is_some());
    // Metadata describes the columns, so it holds only while they are the same.
    if keeps_table {
        writer.set_metadata(source.metadata().clone().into());
    }

    let (mut chosen, mut typed_columns) = (Vec::new(), Vec::new());
    for expr in writer.narrow().into_iter().map(|at| &exprs[at]) {
        let is_computed = !matches!(expr, Expr::Column(_));
        let places = style.round.filter(|_| {
            is_computed
                && compiler.kind(expr).is_ok_and(|kind| kind.is_numeric() && kind != Kind::Bool)
        });
        let rounded = places.map(|places| {
            Expr::Function(ROUND, places.min(MOST_PLACES) as i32, vec![expr.clone()])
        });
        let stored = (writer.is_typed() || rounded.is_some()) && field_of(expr).is_none();
        expr.each_part(&mut |part| match part {
            Expr::Column(name) if stored => typed_columns.extend(source.names().find(name)),
            _ => {}
        });
        chosen.push((rounded.unwrap_or_else(|| expr.clone()), stored, places.is_some()));
    }
    typed_columns.sort_unstable();
    typed_columns.dedup();
    if query.hasty && query.keeps_every_row() && !source.options().skip_bad {
        let plain = |(expr, stored, _): &(Expr, bool, bool)| match expr {
            Expr::Column(name) if *stored => source.names().find(name),
            _ => None,
        };
        source.presume_numbers(&Vec::from_iter(chosen.iter().filter_map(plain)));
    }
    source.survey(&typed_columns)?;
    let printed = |(expr, stored, _): &(Expr, bool, bool)| match expr {
        Expr::Column(name) if !stored && field_of(expr).is_none() => source.names().find(name),
        _ => None,
    };
    source.survey_for_respelling(&Vec::from_iter(chosen.iter().filter_map(printed)))?;
    let compile = |(expr, stored, _): &(Expr, bool, bool)| match field_of(expr) {
        Some(_) => compiler.as_text(expr),
        None if *stored => compiler.stored(expr),
        None => compiler.printed(expr),
    };
    let outputs = chosen.iter().map(compile).collect::<Result<Vec<_>>>()?;
    let type_of = |((expr, ..), output): (&(Expr, bool, bool), &Typed)| {
        field_of(expr).map_or(OutputType::Own(output.kind), OutputType::Arrow)
    };
    let types = Vec::from_iter(chosen.iter().zip(&outputs).map(type_of));

    let mut programs = compiler.finish()?;
    let first_cause =
        |causes: [(bool, _); 2]| causes.into_iter().find(|cause| cause.0).map(|cause| cause.1);
    if let Some(explosion) = &programs.explosion {
        let long = explosion.separator.as_ref().is_some_and(|separator| separator.len() > 1);
        let causes = [
            (long, "a separator of several bytes"),
            (explosion.parts > MOST_PARTS as usize, "so long an --into"),
        ];
        programs.cpu_only = programs.cpu_only.or(first_cause(causes));
    }
    if let Some(Ranking { keys, .. }) = &ranking {
        let is_computed = keys.iter().any(|&key| programs.plain_slot(key).is_none());
        let causes = [
            (is_computed, "top --by anything but plain columns"),
            (source.options().skip_bad, "top --skip-bad"),
        ];
        programs.cpu_only = programs.cpu_only.or(first_cause(causes));
    }
    if types.iter().any(|output| matches!(output, OutputType::Arrow(_))) {
        programs.cpu_only = programs.cpu_only.or(Some("a typed column"));
    }
    let first_part = source.names().all().len()
        - programs.explosion.as_ref().map_or(0, |explosion| explosion.parts);
    source.start_filtered(&programs, filter)?;
    writer.empty_strings = source.options().all_text && source.options().nulls.is_empty();
    writer.set_types(&types, chosen.iter().map(|(.., rounded)| *rounded).collect());
    Ok(Plan {
        programs,
        filter,
        ranking,
        outputs,
        types,
        writer,
        first_part,
        skip_bad: source.options().skip_bad,
        counted: query.limit.is_some(),
    })
}
