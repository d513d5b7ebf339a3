//! The parts that both encoders are made of. They work on slices with a row of numbers for each
//! token. Texts are laid end to end, so that they share the large products and need no padding.

use std::num::NonZeroUsize;

use rten_gemm::GemmInputB::{Packed, Unpacked};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::{Matrix, MatrixLayout};
use rten_vecmath::{Gelu, Silu, Softmax, Sum, SumSquareSub};
use serde::Deserialize;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Turns the tokens of some texts into a row for each token.
pub(crate) trait Encoder: Send + Sync {
    fn encode(&self, texts: &[&[u32]]) -> Result<Vec<f32>>;
}

/// The sizes that the `config.json` of either encoder gives.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Sizes {
    pub(crate) vocab_size: usize,
    pub(crate) hidden_size: NonZeroUsize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) num_attention_heads: NonZeroUsize,
    pub(crate) intermediate_size: NonZeroUsize,
    pub(crate) max_position_embeddings: usize,
}

pub(crate) struct Linear {
    /// Laid out for the processor once, and not for each query.
    pub(crate) weights: PackedBMatrix<f32>,
    pub(crate) biases: Option<Vec<f32>>,
}

pub(crate) struct Norm {
    pub(crate) scales: Vec<f32>,
    pub(crate) biases: Vec<f32>,
    /// Keeps a variance above zero.
    pub(crate) epsilon: f32,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Activation {
    #[default]
    Gelu,
    Silu,
}

pub(crate) struct Attention {
    pub(crate) sizes: Sizes,
    /// How many tokens to either side a token sees.
    pub(crate) reach: usize,
}

impl Sizes {
    pub(crate) fn head_width(&self) -> usize {
        self.hidden_size.get() / self.num_attention_heads
    }
}

impl Linear {
    pub(crate) fn apply(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let width = self.weights.rows();
        let bias = self.biases.as_deref().map(BiasVector::Row);
        let rows = Matrix::from_data([rows.len() / width, width], rows);
        product(rows, Packed(&self.weights), GemmOptions { bias, ..<_>::default() })
    }
}

impl Norm {
    pub(crate) fn apply(&self, mut rows: Vec<f32>) -> Vec<f32> {
        for row in rows.chunks_mut(self.scales.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let factor = (variance + self.epsilon).sqrt().recip();
            for ((value, scale), bias) in row.iter_mut().zip(&self.scales).zip(&self.biases) {
                *value = (*value - mean) * factor * scale + bias;
            }
        }
        rows
    }
}

impl Activation {
    pub(crate) fn apply(self, values: &mut [f32]) {
        match self {
            Self::Gelu => Gelu {}.map_mut(values),
            Self::Silu => Silu {}.map_mut(values),
        }
    }
}

impl Attention {
    /// Attention within each text. `inputs` are the queries, the keys and the values, and in each
    /// of them a token's row starts `stride` numbers after the last one's.
    pub(crate) fn apply(
        &self,
        texts: &[&[u32]],
        inputs: [&[f32]; 3],
        stride: usize,
    ) -> Result<Vec<f32>> {
        let (width, narrow) = (self.sizes.hidden_size.get(), self.sizes.head_width());
        let mut attended = Vec::new();
        for tokens in texts.iter().map(|text| text.len()).filter(|tokens| *tokens > 0) {
            let first = attended.len() / width;
            attended.resize((first + tokens) * width, 0.0);
            for column in (0..width).step_by(narrow) {
                let [queries, keys, values] = inputs.map(|rows| {
                    let rows = &rows[first * stride + column..];
                    Matrix::from_slice_with_strides([tokens, narrow], rows, [stride, 1])
                });
                let head = self.head(queries?, keys?, values?)?;
                let rows = attended[first * width..].chunks_mut(width);
                for (row, part) in rows.zip(head.chunks(narrow)) {
                    row[column..column + narrow].copy_from_slice(part);
                }
            }
        }
        Ok(attended)
    }

    fn head(&self, queries: Matrix, keys: Matrix, values: Matrix) -> Result<Vec<f32>> {
        let (tokens, alpha) = (queries.rows(), (queries.cols() as f32).sqrt().recip());
        let scaled = GemmOptions { alpha, ..<_>::default() };
        let mut shares = product(queries, Unpacked(keys.transposed()), scaled)?;
        for (token, row) in shares.chunks_mut(tokens).enumerate() {
            let start = token.saturating_sub(self.reach);
            let end = token.saturating_add(self.reach).min(tokens - 1) + 1;
            row[..start].fill(0.0);
            row[end..].fill(0.0);
            Softmax::new_mut(&mut row[start..end]).dispatch();
        }
        let shares = Matrix::from_data([tokens, tokens], &shares[..]);
        product(shares, Unpacked(values), GemmOptions::default())
    }
}

pub(crate) fn sum(mut rows: Vec<f32>, more: &[f32]) -> Vec<f32> {
    rows.iter_mut().zip(more).for_each(|(value, more)| *value += more);
    rows
}

fn product(a: Matrix, b: GemmInputB<f32>, how: GemmOptions<f32, f32, f32>) -> Result<Vec<f32>> {
    let a = GemmInputA::Unpacked(a);
    let mut rows = vec![0.0; a.rows() * b.cols()];
    GemmExecutor::new().gemm(&mut rows, a, b, how)?;
    Ok(rows)
}
