//! The derived files: which there are, what they say, and when that changes.

mod attributes;
mod layout;
mod render;
mod stale;

pub(crate) use self::attributes::attributes;
pub(crate) use self::layout::Layout;
pub(crate) use self::render::Renderer;
pub(crate) use self::stale::Changes;
