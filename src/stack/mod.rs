//! Sums per cell for a whole stack of groups or bootstrap replicates at once.

mod bootstrap;
mod codes;
mod groups;

pub use bootstrap::{Bootstrap, Units};
pub use codes::{Distinct, encode, factorize};
pub use groups::group_sums;
