//! The BERT encoder. candle-transformers has one too, among a hundred other models that every
//! build would have to compile.

use candle_core::{Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

/// What is needed of a model's `config.json`.
#[derive(Deserialize)]
pub(crate) struct Config {
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: std::num::NonZeroUsize,
    intermediate_size: usize,
    type_vocab_size: usize,
    layer_norm_eps: f64,
    pub(crate) max_position_embeddings: usize,
}

pub(crate) struct Bert {
    words: Embedding,
    /// With the embedding of the first token type added, since every text is of that type.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
    norm: LayerNorm,
}

impl Bert {
    pub(crate) fn load(config: &Config, weights: &VarBuilder) -> Result<Self> {
        let (width, inputs) = (config.hidden_size, weights.pp("embeddings"));
        let positions =
            inputs.get((config.max_position_embeddings, width), "position_embeddings.weight")?;
        let types = inputs.get((config.type_vocab_size, width), "token_type_embeddings.weight")?;
        let layer = |number| Layer::load(config, &weights.pp("encoder.layer").pp(number));
        Ok(Self {
            words: embedding(config.vocab_size, width, inputs.pp("word_embeddings"))?,
            positions: positions.broadcast_add(&types.get(0)?)?,
            norm: layer_norm(width, config.layer_norm_eps, inputs.pp("LayerNorm"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// A row for each token of each text. The texts are laid end to end, so that the large
    /// products are shared and nothing is spent on padding.
    pub(crate) fn encode(&self, texts: &[&[u32]]) -> Result<Vec<Tensor>> {
        let lengths: Vec<_> = texts.iter().map(|tokens| tokens.len()).collect();
        let tokens = Tensor::new(texts.concat(), self.positions.device())?;
        let positions = lengths.iter().map(|length| self.positions.narrow(0, 0, *length));
        let positions = Tensor::cat(&positions.collect::<Result<Vec<_>>>()?, 0)?;
        let mut states = self.norm.forward(&(self.words.forward(&tokens)? + positions)?)?;
        for layer in &self.layers {
            states = layer.forward(&states, &lengths)?;
        }
        split(&states, &lengths)
    }
}

impl Layer {
    fn load(config: &Config, weights: &VarBuilder) -> Result<Self> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let square = |name| linear(width, width, weights.pp(name));
        let norm = |name| layer_norm(width, config.layer_norm_eps, weights.pp(name));
        Ok(Self {
            heads: config.num_attention_heads.get(),
            query: square("attention.self.query")?,
            key: square("attention.self.key")?,
            value: square("attention.self.value")?,
            attended: square("attention.output.dense")?,
            attended_norm: norm("attention.output.LayerNorm")?,
            widen: linear(width, wide, weights.pp("intermediate.dense"))?,
            narrow: linear(wide, width, weights.pp("output.dense"))?,
            norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, states: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let project = |projection: &Linear| split(&projection.forward(states)?, lengths);
        let (queries, keys, values) =
            (project(&self.query)?, project(&self.key)?, project(&self.value)?);
        let attended =
            (0..lengths.len()).map(|text| self.attend(&queries[text], &keys[text], &values[text]));
        let attended = Tensor::cat(&attended.collect::<Result<Vec<_>>>()?, 0)?;
        let states = self.attended_norm.forward(&(self.attended.forward(&attended)? + states)?)?;
        let changes = self.narrow.forward(&self.widen.forward(&states)?.gelu_erf()?)?;
        self.norm.forward(&(changes + states)?)
    }

    fn attend(&self, queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
        let (tokens, width) = queries.dims2()?;
        let narrow = width / self.heads;
        let by_head = |rows: &Tensor| {
            rows.reshape((tokens, self.heads, narrow))?.transpose(0, 1)?.contiguous()
        };
        let affinities =
            (by_head(queries)?.matmul(&by_head(keys)?.t()?)? / (narrow as f64).sqrt())?;
        softmax_last_dim(&affinities)?
            .matmul(&by_head(values)?)?
            .transpose(0, 1)?
            .reshape((tokens, width))
    }
}

fn split(rows: &Tensor, lengths: &[usize]) -> Result<Vec<Tensor>> {
    let mut end = 0;
    let take = |length: &usize| {
        end += length;
        rows.narrow(0, end - length, *length)
    };
    lengths.iter().map(take).collect()
}
