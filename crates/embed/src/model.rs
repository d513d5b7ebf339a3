//! A sentence-embedding model: text in, a direction out.

use std::path::Path;

use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

use crate::bert::Bert;
use crate::files::{CONFIG, Folder, TOKENIZER, WEIGHTS};
use crate::language::{fits, is_english};
use crate::layer::{self, Encoder, Sizes};
use crate::modern_bert::ModernBert;
use crate::usage::{Pooling, Usage};
use crate::weights::Weights;
use crate::{Embedding, Error, Result};

/// Attention is quadratic, and passages are cut to fit well within this.
const MOST_TOKENS: usize = 256;

/// Keeps a pasted page from being tokenized only to be cut.
const TEXT_BYTES: usize = 4096;

/// A BERT, RoBERTa or ModernBERT model in the layout of sentence-transformers.
pub struct Model {
    encoder: Box<dyn Encoder>,
    width: usize,
    tokenizer: Tokenizer,
    usage: Usage,
    is_english: bool,
    /// Half of the cores, so that embedding a whole notebook leaves room for its writers.
    background: rayon::ThreadPool,
    /// Differs between models whose vectors cannot be compared.
    pub(crate) checksum: u32,
}

#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
enum Architecture {
    Bert(crate::bert::Config),
    #[serde(alias = "xlm-roberta")]
    Roberta(crate::bert::Config),
    ModernBert(crate::modern_bert::Config),
}

impl Model {
    /// Loads the model in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let folder = Folder(folder);
        let architecture: Architecture = folder.json(CONFIG)?;
        let sizes: Sizes = folder.json(CONFIG)?;
        if sizes.hidden_size.get() % sizes.num_attention_heads != 0 {
            return Err(folder.fault(CONFIG, "hidden_size is no multiple of num_attention_heads"));
        }
        let usage = Usage::read(folder)?;
        let positions = sizes.max_position_embeddings.saturating_sub(architecture.first_position());
        let longest = usage.most_tokens.unwrap_or(MOST_TOKENS).min(MOST_TOKENS).min(positions);
        let tokenizer = tokenizer(&folder.bytes(TOKENIZER)?, longest);
        let tokenizer = tokenizer.map_err(|error| folder.fault(TOKENIZER, error))?;

        let weights = folder.bytes(WEIGHTS)?;
        let encoder = architecture.load(sizes, &weights, longest);
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&weights);
        checksum.update(&postcard::to_stdvec(&usage).map_err(std::io::Error::other)?);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let background = rayon::ThreadPoolBuilder::new().num_threads(cores.div_ceil(2)).build();
        Ok(Self {
            encoder: encoder.map_err(|error| folder.fault(WEIGHTS, error))?,
            width: sizes.hidden_size.get(),
            is_english: is_english(&tokenizer),
            tokenizer,
            usage,
            background: background.map_err(std::io::Error::other)?,
            checksum: checksum.finalize(),
        })
    }

    /// What a query means.
    pub fn embed_query(&self, query: &str) -> Result<Embedding> {
        self.embed_one(&self.usage.query_prompt, query)
    }

    /// What a passage means. It does not wait behind the notes that are being embedded.
    pub fn embed_passage(&self, passage: &str) -> Result<Embedding> {
        self.embed_one(&self.usage.passage_prompt, passage)
    }

    /// False if the model knows only English, and `text` is in another language. To the model, all
    /// such texts are close to one another.
    pub fn understands(&self, text: &str) -> bool {
        !self.is_english || fits(&self.tokenizer, text)
    }

    pub(crate) fn embed_in_background(&self, passages: &[&str]) -> Result<Vec<Embedding>> {
        self.background.install(|| self.embed(&self.usage.passage_prompt, passages))
    }

    fn embed_one(&self, prompt: &str, text: &str) -> Result<Embedding> {
        let embedding = self.embed(prompt, &[text])?.pop();
        embedding.ok_or_else(|| Error::Model("the model gave no answer".into()))
    }

    fn embed(&self, prompt: &str, texts: &[&str]) -> Result<Vec<Embedding>> {
        let prompted = |text: &&str| {
            self.tokens(&format!("{prompt}{}", &text[..text.floor_char_boundary(TEXT_BYTES)]))
        };
        let texts: Vec<_> = texts.iter().map(prompted).collect::<Result<_>>()?;
        let texts: Vec<_> = texts.iter().map(Vec::as_slice).collect();
        let states = self.encoder.encode(&texts).map_err(failed)?;

        let Usage { pooling, pools_prompt, .. } = self.usage;
        let skips = !pools_prompt && !prompt.is_empty() && pooling != Pooling::First;
        // The prompt by itself has one token more: the one that closes a text.
        let skipped = if skips { self.tokens(prompt.trim_end())?.len().max(1) - 1 } else { 0 };
        let mut rest = &states[..];
        let pool = |tokens: &&[u32]| {
            let rows = rest.split_off(..tokens.len() * self.width).unwrap_or_default();
            let rows = rows.get(skipped * self.width..).unwrap_or_default();
            Embedding::new(&pooling.apply(rows, self.width))
        };
        Ok(texts.iter().map(pool).collect())
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let text = if self.usage.lowers_case { text.to_lowercase() } else { text.into() };
        Ok(self.tokenizer.encode_fast(text, true).map_err(failed)?.get_ids().into())
    }
}

impl Architecture {
    fn first_position(&self) -> usize {
        match self {
            Self::Roberta(config) => config.pad_token_id.unwrap_or(1).saturating_add(1),
            Self::Bert(_) | Self::ModernBert(_) => 0,
        }
    }

    fn load(self, sizes: Sizes, weights: &[u8], longest: usize) -> layer::Result<Box<dyn Encoder>> {
        let (weights, first) = (Weights::parse(weights)?, self.first_position());
        Ok(match self {
            Self::Bert(config) | Self::Roberta(config) => {
                Box::new(Bert::load(sizes, &config, &weights, first)?)
            }
            Self::ModernBert(config) => {
                Box::new(ModernBert::load(sizes, &config, &weights, longest)?)
            }
        })
    }
}

fn tokenizer(file: &[u8], max_length: usize) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_bytes(file)?;
    tokenizer.with_padding(None);
    tokenizer.with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
    Ok(tokenizer)
}

fn failed(error: tokenizers::Error) -> Error {
    Error::Model(error.to_string())
}
