//! What a model's files may hold, tried on a model small enough to write here.

use std::fs;

use cairn_embed::{Error, Model};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::cosines;

/// Numbers that every format holds exactly, with their bits as an F16 and as an F8_E4M3.
const NUMBERS: [(f32, u16, u8); 5] = [
    (1.0, 0x3c00, 0x38),
    (-0.5, 0xb800, 0xb0),
    (0.25, 0x3400, 0x28),
    (-1.125, 0xbc80, 0xb9),
    (0.0, 0, 0),
];

struct Tiny {
    dtype: Dtype,
    norm_names: [&'static str; 2],
    config: Value,
    /// Other files, by their names.
    files: Vec<(&'static str, Value)>,
}

impl Default for Tiny {
    fn default() -> Self {
        let config = json!({
            "model_type": "bert", "vocab_size": 4, "hidden_size": 8, "num_hidden_layers": 1,
            "num_attention_heads": 2, "intermediate_size": 8, "type_vocab_size": 4,
            "layer_norm_eps": 1e-12, "max_position_embeddings": 4,
        });
        Self { dtype: Dtype::F32, norm_names: ["weight", "bias"], config, files: Vec::new() }
    }
}

impl Tiny {
    fn with(name: &'static str, content: Value) -> Self {
        Self { files: vec![(name, content)], ..Self::default() }
    }

    fn weights(&self) -> Vec<u8> {
        let mut shapes = Vec::new();
        for table in ["word", "position", "token_type"] {
            shapes.push((format!("embeddings.{table}_embeddings.weight"), vec![4, 8]));
        }
        for norm in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
            shapes
                .extend(self.norm_names.map(|name| (format!("{norm}.LayerNorm.{name}"), vec![8])));
        }
        let attention = ["self.query", "self.key", "self.value", "output.dense"];
        let attention = attention.map(|name| format!("attention.{name}"));
        for linear in
            attention.into_iter().chain(["intermediate.dense".into(), "output.dense".into()])
        {
            shapes.push((format!("encoder.layer.0.{linear}.weight"), vec![8, 8]));
            shapes.push((format!("encoder.layer.0.{linear}.bias"), vec![8]));
        }

        let encode = |(number, half, byte): (f32, u16, u8)| match self.dtype {
            Dtype::F64 => f64::from(number).to_le_bytes().to_vec(),
            Dtype::F32 => number.to_le_bytes().to_vec(),
            Dtype::BF16 => number.to_le_bytes()[2..].to_vec(),
            Dtype::F16 => half.to_le_bytes().to_vec(),
            _ => vec![byte],
        };
        let bytes: Vec<_> = NUMBERS.into_iter().cycle().take(100).flat_map(encode).collect();
        let size = self.dtype.bitsize() / 8;
        let tensors = shapes.into_iter().enumerate().map(|(start, (name, shape))| {
            let bytes = &bytes[start * size..][..shape.iter().product::<usize>() * size];
            (name, TensorView::new(self.dtype, shape, bytes).expect("a tensor"))
        });
        safetensors::serialize(tensors, None).expect("the weights")
    }

    fn closeness(&self, query: &str) -> Result<Vec<f32>, Error> {
        let folder = tempfile::tempdir()?;
        let vocab = json!({"?": 0, "a": 1, "cat": 2, "dog": 3, "beyond": 4});
        let tokenizer = json!({
            "pre_tokenizer": {"type": "Whitespace"},
            "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "?"},
        });
        fs::create_dir(folder.path().join("1_Pooling"))?;
        for (name, content) in &self.files {
            fs::write(folder.path().join(name), content.to_string())?;
        }
        fs::write(folder.path().join("config.json"), self.config.to_string())?;
        fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string())?;
        fs::write(folder.path().join("model.safetensors"), self.weights())?;
        cosines(&Model::load(folder.path())?, query, &["a cat", "a dog dog cat dog cat"])
    }
}

#[test]
fn every_floating_point_format_gives_the_same_vectors() {
    let expected = Tiny::default().closeness("dog cat").unwrap();
    assert_ne!(expected[0], expected[1]);
    for dtype in [Dtype::F64, Dtype::BF16, Dtype::F16, Dtype::F8_E4M3] {
        let tiny = Tiny { dtype, ..Tiny::default() };
        assert_eq!(tiny.closeness("dog cat").unwrap(), expected, "{dtype}");
    }
}

#[test]
fn norms_may_have_the_names_that_tensorflow_gave_them() {
    let old = Tiny { norm_names: ["gamma", "beta"], ..Tiny::default() };
    assert_eq!(old.closeness("dog").unwrap(), Tiny::default().closeness("dog").unwrap());
}

#[test]
fn pooling_is_read_in_its_old_form_and_its_new() {
    let flags = json!({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false});
    for (pooling, is_first) in [
        (flags, true),
        (json!({"pooling_mode": "cls"}), true),
        (json!({"pooling_mode": "mean"}), false),
    ] {
        let mut tiny = Tiny::with("1_Pooling/config.json", pooling);
        // Without a layer no token sees another, and all three texts start with the same one.
        tiny.config["num_hidden_layers"] = 0.into();
        let closeness = tiny.closeness("a dog").unwrap();
        assert_eq!(closeness[0] > 0.9999, is_first, "{:?}: {closeness:?}", tiny.files);
    }
}

#[test]
fn a_prompt_goes_before_the_text() {
    let prompts = json!({"prompts": {"query": "cat ", "document": ""}});
    let prompted =
        Tiny::with("config_sentence_transformers.json", prompts).closeness("dog").unwrap();
    assert_eq!(prompted, Tiny::default().closeness("cat dog").unwrap());
    assert_ne!(prompted, Tiny::default().closeness("dog").unwrap());
}

#[test]
fn a_model_that_needs_a_step_that_cairn_lacks_is_refused() {
    for (name, content, cause) in [
        ("modules.json", json!([{"type": "sentence_transformers.models.Dense"}]), "a Dense module"),
        ("1_Pooling/config.json", json!({"pooling_mode": "weightedmean"}), "by weightedmean"),
        ("1_Pooling/config.json", json!({"pooling_mode": ["cls", "mean"]}), "by cls and mean"),
    ] {
        let error = Tiny::with(name, content).closeness("dog").unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_query_without_tokens_is_close_to_nothing() {
    assert_eq!(Tiny::default().closeness("").unwrap(), [0.0, 0.0]);
}

#[test]
fn files_that_do_not_fit_each_other_are_refused_with_the_cause() {
    for (key, value, cause) in [
        ("hidden_size", 0, "config.json"),
        ("hidden_size", 4, "word_embeddings.weight is not of the shape [4, 4]"),
        ("num_attention_heads", 3, "no multiple of num_attention_heads"),
        ("num_hidden_layers", 2, "encoder.layer.1.attention.self.query.weight"),
    ] {
        let mut tiny = Tiny::default();
        tiny.config[key] = value.into();
        let error = tiny.closeness("dog").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = Tiny::default().closeness("beyond").unwrap_err();
    assert_eq!(error.to_string(), "the tokenizer does not fit the model");
}

#[test]
fn quantised_weights_are_refused() {
    let error = Tiny { dtype: Dtype::I8, ..Tiny::default() }.closeness("dog").unwrap_err();
    assert!(error.to_string().contains("holds I8"), "{error}");
}
