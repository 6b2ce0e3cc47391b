//! Exact ranking statistics: partition the rows by score once, then finish each bucket in cache.

mod areas;
mod chunk;
mod columns;
mod curve;
mod distinct;
mod groups;
mod index;
mod item;
mod levels;
mod partition;
mod piece;
mod placements;
mod rare;
mod splitters;
mod sweep;

pub use areas::Context;
pub use columns::for_each_column;
pub use curve::Curve;
pub use distinct::{Numbered, number_if_many};
pub use item::{Scored, Sides};
pub use piece::Shape;
pub use placements::Among;
pub use splitters::Splitters;
pub use sweep::{AreaFloats, Areas, PairCount, Sweep, Wanted};
