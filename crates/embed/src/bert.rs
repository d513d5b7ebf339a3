//! The BERT encoder. RoBERTa is the same, but for the number of its first position.

use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::layer::{Activation, Attention, Encoder, Linear, Norm, Result, Sizes, sum};
use crate::weights::{Table, Weights};

/// What is needed of a model's `config.json`, beside its [`Sizes`].
#[derive(Deserialize)]
pub(crate) struct Config {
    type_vocab_size: NonZeroUsize,
    layer_norm_eps: f32,
    #[serde(default)]
    hidden_act: Activation,
    pub(crate) pad_token_id: Option<usize>,
}

pub(crate) struct Bert {
    words: Table,
    positions: Table,
    first_position: usize,
    /// Every token is of the first type.
    first_type: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    attention: Attention,
    activation: Activation,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    after_attention: Norm,
    widen: Linear,
    narrow: Linear,
    last: Norm,
}

impl Bert {
    pub(crate) fn load(
        sizes: Sizes,
        config: &Config,
        weights: &Weights,
        first_position: usize,
    ) -> Result<Self> {
        let (width, wide) = (sizes.hidden_size.get(), sizes.intermediate_size.get());
        let norm =
            |of: &str| weights.norm(&format!("{of}.LayerNorm"), width, config.layer_norm_eps);
        let layer = |number| {
            let name = |part| format!("encoder.layer.{number}.{part}");
            let square = |part| weights.linear(&name(part), width, width);
            Ok(Layer {
                query: square("attention.self.query")?,
                key: square("attention.self.key")?,
                value: square("attention.self.value")?,
                output: square("attention.output.dense")?,
                after_attention: norm(&name("attention.output"))?,
                widen: weights.linear(&name("intermediate.dense"), width, wide)?,
                narrow: weights.linear(&name("output.dense"), wide, width)?,
                last: norm(&name("output"))?,
            })
        };
        let table = |of, rows| weights.table(&format!("embeddings.{of}_embeddings"), rows, width);
        Ok(Self {
            words: table("word", sizes.vocab_size)?,
            positions: table("position", sizes.max_position_embeddings)?,
            first_position,
            first_type: table("token_type", config.type_vocab_size.get())?.row(0)?,
            norm: norm("embeddings")?,
            layers: (0..sizes.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            attention: Attention { sizes, reach: usize::MAX },
            activation: config.hidden_act,
        })
    }
}

impl Encoder for Bert {
    fn encode(&self, texts: &[&[u32]]) -> Result<Vec<f32>> {
        let mut states = Vec::new();
        for (position, token) in texts.iter().flat_map(|tokens| tokens.iter().enumerate()) {
            let position = self.positions.row(self.first_position + position)?;
            let placed = sum(self.words.row(*token as usize)?, &position);
            states.extend(sum(placed, &self.first_type));
        }
        states = self.norm.apply(states);
        for layer in &self.layers {
            let [queries, keys, values] =
                [&layer.query, &layer.key, &layer.value].map(|linear| linear.apply(&states));
            let inputs = [&queries?[..], &keys?[..], &values?[..]];
            let attended = self.attention.apply(texts, inputs, self.first_type.len())?;
            states = layer.after_attention.apply(sum(layer.output.apply(&attended)?, &states));
            let mut wide = layer.widen.apply(&states)?;
            self.activation.apply(&mut wide);
            states = layer.last.apply(sum(layer.narrow.apply(&wide)?, &states));
        }
        Ok(states)
    }
}
