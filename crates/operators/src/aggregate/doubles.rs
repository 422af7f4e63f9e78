//! The totals of a measure that has an argument whose home is for doubles.
//!
//! Its squares and products take a word more than those of decimals. The GPU knows nothing of this:
//! it makes terms of all doubles, and adds decimals to the same words in their own scale. Those
//! totals are turned into terms when its entries are fetched.

use column::rank::reorder;

use crate::aggregate::home::{Home, Units};
use crate::aggregate::layout::{
    LEAST, Measure, PRODUCT, PRODUCT_WORDS, SQUARE, SUM, SUM_WORDS, Term,
};
use crate::aggregate::plan::Plan;
use crate::aggregate::totals::{
    DOUBLE_PRODUCT_WORDS, add, extreme_word, shifted, term_of_decimals, width,
};

/// A row whose values are at home: where its entry starts, and the word of each value.
#[derive(Clone, Copy)]
pub struct Row {
    pub start: usize,
    pub x: i64,
    pub y: i64,
}

impl Measure {
    /// Adds rows to such a measure. Each part has a loop of its own.
    #[inline(always)]
    pub fn add_doubles(
        &self,
        homes: &[Home],
        words: &mut [u64],
        rows: impl Iterator<Item = Row> + Clone,
    ) {
        let x_home = homes[self.x as usize];
        let y_home = homes[self.y as usize];
        let doubles_word = self.doubles_word(homes);
        for (part, word) in self.parts() {
            let rows = rows.clone();
            match part {
                SUM => {
                    for Row { start, x, .. } in rows {
                        let Units { digits, shift } = x_home.units(x);
                        let limbs = shifted(digits.into(), shift);
                        add(&mut words[start + word..][..SUM_WORDS as usize], &limbs);
                        if let Some(doubles_word) = doubles_word {
                            words[start + doubles_word] = 1;
                        }
                    }
                }
                SQUARE => {
                    for Row { start, x, .. } in rows {
                        add_product(&mut words[start + word..], x_home.units(x), x_home.units(x));
                    }
                }
                PRODUCT => {
                    for Row { start, x, y } in rows {
                        add_product(&mut words[start + word..], x_home.units(x), y_home.units(y));
                    }
                }
                // Only a measure of one argument has extremes, so these are doubles.
                _ => {
                    for Row { start, x, .. } in rows {
                        let extreme = &mut words[start + word];
                        *extreme = extreme_word(part, reorder(x)).max(*extreme);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_product(total: &mut [u64], x: Units, y: Units) {
    let product = i128::from(x.digits) * i128::from(y.digits);
    add(&mut total[..DOUBLE_PRODUCT_WORDS as usize], &shifted(product, x.shift + y.shift));
}

/// Takes the decimals out of such measures of entries that the GPU made, and gives them as
/// terms. `first` is the number of the first entry.
pub fn take_decimals(plan: &Plan, words: &mut [u64], first: u32) -> Vec<Term> {
    const { assert!(PRODUCT_WORDS <= DOUBLE_PRODUCT_WORDS) };
    let mut terms = Vec::new();
    for (index, measure) in (0..).zip(&plan.measures) {
        if !measure.has_doubles(&plan.homes) {
            continue;
        }
        let x_places = plan.arguments[measure.x as usize].places;
        let y_places = plan.arguments[measure.y as usize].places;
        for (part, word) in measure.parts() {
            let places = match part {
                SUM | LEAST.. => x_places,
                SQUARE => 2 * x_places,
                _ => x_places + y_places,
            };
            for (number, entry) in (first..).zip(words.chunks_exact_mut(plan.stride)) {
                let total = &mut entry[word..][..width(part, false) as usize];
                if total.iter().all(|&limb| limb == 0) {
                    continue;
                }
                let (tag, limbs) = term_of_decimals(part, total, places);
                terms.push(Term { limbs, entry: number, measure: index, tag, next: 0 });
                total.fill(0);
            }
        }
    }
    terms
}
