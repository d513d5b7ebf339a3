//! The ModernBERT encoder (Warner et al., 2024). Unlike BERT it normalises before each step, gives
//! positions as rotations, gates its wide step, and lets most layers see only nearby tokens.

use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::layer::{Activation, Attention, Encoder, Linear, Norm, Result, Sizes, sum};
use crate::weights::{Table, Weights};

/// What is needed of a model's `config.json`, beside its [`Sizes`].
#[derive(Deserialize)]
pub(crate) struct Config {
    norm_eps: f32,
    #[serde(default)]
    hidden_activation: Activation,
    global_attn_every_n_layers: NonZeroUsize,
    /// The width of the window around a token, in the other layers.
    local_attention: usize,
    #[serde(flatten)]
    periods: Periods,
}

/// The base period of the rotations, in each kind of layer.
#[derive(Deserialize)]
#[serde(untagged, expecting = "it has neither rope_parameters nor global_rope_theta")]
enum Periods {
    /// As transformers 5 writes them.
    Nested {
        rope_parameters: ByLayerType,
    },
    Flat {
        global_rope_theta: f32,
        local_rope_theta: Option<f32>,
    },
}

#[derive(Deserialize)]
struct ByLayerType {
    full_attention: Period,
    sliding_attention: Period,
}

#[derive(Deserialize)]
struct Period {
    rope_theta: f32,
}

pub(crate) struct ModernBert {
    sizes: Sizes,
    tokens: Table,
    first: Norm,
    layers: Vec<Layer>,
    last: Norm,
    activation: Activation,
}

struct Layer {
    /// The first layer's input is normalised already.
    before_attention: Option<Norm>,
    /// Makes a token's query, key and value, side by side.
    inputs: Linear,
    /// For each position, the sine and the cosine by which each pair of a head's numbers turns.
    turns: Vec<Vec<(f32, f32)>>,
    attention: Attention,
    output: Linear,
    before_widening: Norm,
    /// Makes the wide row and its gate, side by side.
    widen: Linear,
    narrow: Linear,
}

impl ModernBert {
    /// No text may have more than `longest` tokens.
    pub(crate) fn load(
        sizes: Sizes,
        config: &Config,
        weights: &Weights,
        longest: usize,
    ) -> Result<Self> {
        let (width, wide) = (sizes.hidden_size.get(), sizes.intermediate_size.get());
        let (global_period, local_period) = match &config.periods {
            Periods::Nested { rope_parameters: periods } => {
                (periods.full_attention.rope_theta, periods.sliding_attention.rope_theta)
            }
            Periods::Flat { global_rope_theta: global, local_rope_theta: local } => {
                (*global, local.unwrap_or(*global))
            }
        };
        let norm = |name: &str| weights.norm(name, width, config.norm_eps);
        let layer = |number: usize| {
            let name = |part| format!("layers.{number}.{part}");
            let (period, reach) = match number % config.global_attn_every_n_layers {
                0 => (global_period, usize::MAX),
                _ => (local_period, config.local_attention / 2),
            };
            Ok(Layer {
                before_attention: (number > 0).then(|| norm(&name("attn_norm"))).transpose()?,
                inputs: weights.linear(&name("attn.Wqkv"), width, 3 * width)?,
                turns: (0..longest).map(|at| turns(at, period, sizes.head_width() / 2)).collect(),
                attention: Attention { sizes, reach },
                output: weights.linear(&name("attn.Wo"), width, width)?,
                before_widening: norm(&name("mlp_norm"))?,
                widen: weights.linear(&name("mlp.Wi"), width, wide.saturating_mul(2))?,
                narrow: weights.linear(&name("mlp.Wo"), wide, width)?,
            })
        };
        Ok(Self {
            sizes,
            tokens: weights.table("embeddings.tok_embeddings", sizes.vocab_size, width)?,
            first: norm("embeddings.norm")?,
            layers: (0..sizes.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            last: norm("final_norm")?,
            activation: config.hidden_activation,
        })
    }

    fn attend(&self, layer: &Layer, texts: &[&[u32]], states: &[f32]) -> Result<Vec<f32>> {
        let width = self.sizes.hidden_size.get();
        let mut inputs = match &layer.before_attention {
            Some(norm) => layer.inputs.apply(&norm.apply(states.into()))?,
            None => layer.inputs.apply(states)?,
        };
        let positions = texts.iter().flat_map(|tokens| 0..tokens.len());
        for (row, position) in inputs.chunks_mut(3 * width).zip(positions) {
            // The heads of the query and of the key turn. Those of the value do not.
            for head in row[..2 * width].chunks_mut(self.sizes.head_width()) {
                let (xs, ys) = head.split_at_mut(head.len() / 2);
                for ((x, y), (sin, cos)) in xs.iter_mut().zip(ys).zip(&layer.turns[position]) {
                    (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
                }
            }
        }
        let parts = [0, width, 2 * width].map(|start| inputs.get(start..).unwrap_or_default());
        layer.output.apply(&layer.attention.apply(texts, parts, 3 * width)?)
    }

    fn gate(&self, layer: &Layer, states: &[f32]) -> Result<Vec<f32>> {
        let wide = self.sizes.intermediate_size.get();
        let mut both = layer.widen.apply(&layer.before_widening.apply(states.into()))?;
        let mut gated = Vec::with_capacity(both.len() / 2);
        for row in both.chunks_mut(2 * wide) {
            let (values, gates) = row.split_at_mut(wide);
            self.activation.apply(values);
            gated.extend(values.iter().zip(&*gates).map(|(value, gate)| value * gate));
        }
        layer.narrow.apply(&gated)
    }
}

impl Encoder for ModernBert {
    fn encode(&self, texts: &[&[u32]]) -> Result<Vec<f32>> {
        let mut states = Vec::new();
        for token in texts.iter().copied().flatten() {
            states.extend(self.tokens.row(*token as usize)?);
        }
        states = self.first.apply(states);
        for layer in &self.layers {
            states = sum(self.attend(layer, texts, &states)?, &states);
            states = sum(self.gate(layer, &states)?, &states);
        }
        Ok(self.last.apply(states))
    }
}

fn turns(position: usize, period: f32, pairs: usize) -> Vec<(f32, f32)> {
    let angle = |pair: usize| position as f32 / period.powf(pair as f32 / pairs as f32);
    (0..pairs).map(|pair| angle(pair).sin_cos()).collect()
}
