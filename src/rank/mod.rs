//! Exact ranking statistics: partition the rows by score once, then finish each bucket in cache.

mod areas;
mod chunk;
mod columns;
mod curve;
mod distinct;
mod groups;
mod index;
mod item;
mod partition;
mod placements;
mod rare;
mod splitters;
mod sweep;
mod table;

pub use areas::Context;
pub use columns::for_each_column;
pub use curve::{Curve, Shape};
pub use distinct::distinct_integers;
pub use item::{Scored, Sides};
pub use placements::Among;
pub use splitters::Splitters;
pub use sweep::{AreaFloats, Areas, PairCount, Sweep, Wanted};
