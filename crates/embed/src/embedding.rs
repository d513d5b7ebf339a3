//! A direction that stands for the meaning of a text.

use serde::{Deserialize, Serialize};

/// A direction, in a byte per dimension: a quarter of the memory, at no measurable cost in recall.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embedding {
    values: Box<[i8]>,
    length: f32,
}

impl Embedding {
    pub(crate) fn new(exact: &[f32]) -> Self {
        let largest =
            exact.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let values: Box<[_]> =
            exact.iter().map(|value| (value / largest * 127.0).round() as i8).collect();
        Self { length: dot(&values, &values).sqrt().max(1.0), values }
    }

    /// From -1 to 1. What counts as high differs between models.
    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) / (self.length * other.length)
    }
}

fn dot(a: &[i8], b: &[i8]) -> f32 {
    a.iter().zip(b).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>() as f32
}
