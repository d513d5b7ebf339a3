//! The BERT encoder, on slices that hold a row of numbers for each token.

use std::num::NonZeroUsize;

use rten_gemm::GemmInputB::{Packed, Unpacked};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp, f16};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Softmax, Sum, SumSquareSub};
use safetensors::{Dtype, SafeTensors};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What is needed of a model's `config.json`.
#[derive(serde::Deserialize)]
pub(crate) struct Config {
    vocab_size: usize,
    hidden_size: NonZeroUsize,
    num_hidden_layers: usize,
    num_attention_heads: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    type_vocab_size: NonZeroUsize,
    layer_norm_eps: f32,
    pub(crate) max_position_embeddings: usize,
}

pub(crate) struct Bert {
    config: Config,
    /// The embeddings of words, of positions and of token types.
    tables: [Vec<f32>; 3],
    norm: Norm,
    layers: Vec<([Linear; 6], [Norm; 2])>,
}

/// Weights and biases. The weights are laid out for the processor once, and not for each query.
struct Linear(PackedBMatrix<f32>, Vec<f32>);

/// Scales, biases, and what keeps a variance above zero.
struct Norm(Vec<f32>, Vec<f32>, f32);

impl Bert {
    pub(crate) fn load(config: Config, weights: &[u8]) -> Result<Self> {
        let (width, wide) = (config.hidden_size.get(), config.intermediate_size.get());
        if width % config.num_attention_heads != 0 {
            return Err("hidden_size is no multiple of num_attention_heads".into());
        }
        let file = SafeTensors::deserialize(weights)?;
        let read = |name: &str, part, shape: &[_]| tensor(&file, &format!("{name}.{part}"), shape);
        let norm = |name: &str| -> Result<_> {
            // Models that came from TensorFlow have the first name of each pair.
            let either = |old, new| read(name, old, &[width]).or(read(name, new, &[width]));
            Ok(Norm(either("gamma", "weight")?, either("beta", "bias")?, config.layer_norm_eps))
        };
        let layer = |number| {
            let name = |part| format!("encoder.layer.{number}.{part}");
            let linear = |part, from, to| -> Result<_> {
                let weights = read(&name(part), "weight", &[to, from])?;
                let weights = Matrix::from_data([to, from], &weights[..]).transposed();
                let weights = GemmExecutor::<f32>::new().prepack_b(weights);
                Ok(Linear(weights, read(&name(part), "bias", &[to])?))
            };
            let linears = [
                linear("attention.self.query", width, width)?,
                linear("attention.self.key", width, width)?,
                linear("attention.self.value", width, width)?,
                linear("attention.output.dense", width, width)?,
                linear("intermediate.dense", width, wide)?,
                linear("output.dense", wide, width)?,
            ];
            let norm = |part| norm(&name(part));
            Ok((linears, [norm("attention.output.LayerNorm")?, norm("output.LayerNorm")?]))
        };
        let table =
            |of, rows| read(&format!("embeddings.{of}_embeddings"), "weight", &[rows, width]);
        let tables = [
            table("word", config.vocab_size)?,
            table("position", config.max_position_embeddings)?,
            table("token_type", config.type_vocab_size.get())?,
        ];
        let layers = (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?;
        Ok(Self { tables, norm: norm("embeddings.LayerNorm")?, layers, config })
    }

    /// For each text, the sum of the rows of its first `pooled` tokens. The texts are laid end to
    /// end, so that the large products are shared and nothing is spent on padding.
    pub(crate) fn encode(&self, texts: &[&[u32]], pooled: usize) -> Result<Vec<Vec<f32>>> {
        let (width, mut states, mut spans) = (self.config.hidden_size.get(), vec![], vec![]);
        let row = |table: usize, number| self.tables[table].chunks(width).nth(number);
        for tokens in texts {
            spans.push(states.len()..states.len() + tokens.len() * width);
            for (position, token) in tokens.iter().enumerate() {
                let rows = row(0, *token as usize).zip(row(1, position));
                let (word, position) = rows.ok_or("the tokenizer does not fit the model")?;
                states.extend(word.iter().zip(position).map(|(word, position)| word + position));
            }
        }
        // Every token is of the first type.
        let types = self.tables[2][..width].repeat(states.len() / width);
        states = self.norm.of_sum(states, &types);
        for ([query, key, value, output, widen, narrow], [first, second]) in &self.layers {
            let all = [query.apply(&states)?, key.apply(&states)?, value.apply(&states)?];
            let mut attended = vec![0.0; states.len()];
            for span in spans.iter().filter(|span| !span.is_empty()) {
                let inputs = all.each_ref().map(|rows| &rows[span.clone()]);
                self.attend(inputs, &mut attended[span.clone()])?;
            }
            states = first.of_sum(output.apply(&attended)?, &states);
            let mut wide = widen.apply(&states)?;
            Gelu {}.map_mut(&mut wide);
            states = second.of_sum(narrow.apply(&wide)?, &states);
        }
        let sum = |rows: &[f32], at| rows.chunks(width).take(pooled).map(|row| row[at]).sum();
        let pool = |rows| (0..width).map(|column: usize| sum(rows, column)).collect::<Vec<f32>>();
        Ok(spans.into_iter().map(|span| pool(&states[span])).collect())
    }

    /// Attention within one text, given its queries, keys and values.
    fn attend(&self, inputs: [&[f32]; 3], attended: &mut [f32]) -> Result<()> {
        let width = self.config.hidden_size.get();
        let (tokens, narrow) = (attended.len() / width, width / self.config.num_attention_heads);
        for start in (0..width).step_by(narrow) {
            let [queries, keys, values] = inputs.map(|rows| {
                Matrix::from_slice_with_strides([tokens, narrow], &rows[start..], [width, 1])
            });
            let scaled = GemmOptions { alpha: (narrow as f32).sqrt().recip(), ..<_>::default() };
            let mut shares = product(queries?, Unpacked(keys?.transposed()), scaled)?;
            shares.chunks_mut(tokens).for_each(|row| _ = Softmax::new_mut(row).dispatch());
            let shares = Matrix::from_data([tokens, tokens], &shares[..]);
            let head = product(shares, Unpacked(values?), GemmOptions::default())?;
            for (row, part) in attended.chunks_mut(width).zip(head.chunks(narrow)) {
                row[start..start + narrow].copy_from_slice(part);
            }
        }
        Ok(())
    }
}

impl Norm {
    fn of_sum(&self, mut rows: Vec<f32>, more: &[f32]) -> Vec<f32> {
        let Self(scales, biases, epsilon) = self;
        rows.iter_mut().zip(more).for_each(|(value, more)| *value += more);
        for row in rows.chunks_mut(scales.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let factor = (variance + epsilon).sqrt().recip();
            for ((value, scale), bias) in row.iter_mut().zip(scales).zip(biases) {
                *value = (*value - mean) * factor * scale + bias;
            }
        }
        rows
    }
}

impl Linear {
    fn apply(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let rows = Matrix::from_data([rows.len() / self.0.rows(), self.0.rows()], rows);
        let biased = GemmOptions { bias: Some(BiasVector::Row(&self.1)), ..<_>::default() };
        product(rows, Packed(&self.0), biased)
    }
}

fn product(a: Matrix, b: GemmInputB<f32>, how: GemmOptions<f32, f32, f32>) -> Result<Vec<f32>> {
    let a = GemmInputA::Unpacked(a);
    let mut rows = vec![0.0; a.rows() * b.cols()];
    GemmExecutor::new().gemm(&mut rows, a, b, how)?;
    Ok(rows)
}

fn tensor(file: &SafeTensors, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    fn each<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(number).collect()
    }
    let half = |bytes| f16::from_bits(u16::from_le_bytes(bytes)).to_f32();
    let tensor = file.tensor(name)?;
    let bytes = tensor.data();
    Ok(match tensor.dtype() {
        _ if tensor.shape() != shape => Err(format!("{name} is not of the shape {shape:?}"))?,
        Dtype::F64 => each(bytes, |bytes| f64::from_le_bytes(bytes) as f32),
        Dtype::F32 => each(bytes, f32::from_le_bytes),
        Dtype::BF16 => each(bytes, |[low, high]| f32::from_le_bytes([0, 0, low, high])),
        Dtype::F16 => each(bytes, half),
        // With its bits moved to their places in an F16, only the bias of the exponent differs.
        Dtype::F8_E4M3 => each(bytes, |[b]| half([b << 7, (b & 128) | (b >> 1 & 63)]) * 256.0),
        other => Err(format!("{name} holds {other}, which is not supported"))?,
    })
}
