//! A user's reduction, by its own scalar functions.

use super::groups::Groups;
use super::{Accept, Expected};
use crate::array::{show, to_float};
use crate::job::{Custom, Round};
use crate::own::{Grouping, Own};

pub(super) fn custom(Custom { own, over }: &Custom, round: &Round) -> Expected {
    let groups = Groups::new(over, round);
    let results = (0..groups.len())
        .map(|group| own.result(&groups.elements(group).collect::<Vec<_>>(), Grouping::Plain));
    match own.types()[1].is_float() {
        true => Expected::Floats(results.map(|bits| near(&**own, bits)).collect()),
        false => Expected::Bits(results.collect()),
    }
}

/// Refuses a merge whose result depends on how these elements are ordered or grouped.
pub(crate) fn check_merge(Custom { own, over }: &Custom, round: &Round) -> Result<(), String> {
    let (groups, output) = (Groups::new(over, round), own.types()[1]);
    for group in 0..groups.len().min(64) {
        let elements: Vec<_> = groups.elements(group).collect();
        let plain = own.result(&elements, Grouping::Plain);
        for (grouping, fault) in [
            (Grouping::Swapped, "the merge depends on the order of its states"),
            (Grouping::Uneven, "the merge depends on how the states are grouped"),
            (Grouping::WithIdentities, "a merge with the identity changes a state"),
        ] {
            let other = own.result(&elements, grouping);
            if other != plain && !(output.is_float() && near(&**own, plain).accepts(to_float(output, other)))
            {
                return Err(format!(
                    "{fault}: result {group} is {} or {}",
                    show(output, plain),
                    show(output, other)
                ));
            }
        }
    }
    Ok(())
}

fn near(own: &dyn Own, bits: u64) -> Accept {
    let result = to_float(own.types()[1], bits);
    let error = own.tolerance() * (1.0 + result.abs());
    if result.is_finite() { Accept::Between(result - error, result + error) } else { Accept::exactly(result) }
}
