//! Reading the numbers of a model from its `model.safetensors`.

use rten_gemm::GemmExecutor;
use rten_simd::f16;
use rten_tensor::Matrix;
use safetensors::{Dtype, SafeTensors};

use crate::layer::{Linear, Norm, Result};

pub(crate) struct Weights<'a>(SafeTensors<'a>);

/// A row for each token or position. The table of tokens is a third of a model and a text needs few
/// of its rows, so it stays as compact as it was stored.
pub(crate) struct Table {
    bytes: Vec<u8>,
    row_bytes: usize,
    decode: Decode,
}

type Decode = fn(&[u8]) -> Vec<f32>;

impl<'a> Weights<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self(SafeTensors::deserialize(bytes)?))
    }

    pub(crate) fn table(&self, name: &str, rows: usize, width: usize) -> Result<Table> {
        let (bytes, decode) = self.tensor(&format!("{name}.weight"), &[rows, width])?;
        Ok(Table { bytes: bytes.into(), row_bytes: (bytes.len() / rows.max(1)).max(1), decode })
    }

    pub(crate) fn linear(&self, name: &str, from: usize, to: usize) -> Result<Linear> {
        let weights = self.numbers(&format!("{name}.weight"), &[to, from])?;
        let weights = Matrix::from_data([to, from], &weights[..]).transposed();
        let biases = self.optional(&format!("{name}.bias"), to)?;
        Ok(Linear { weights: GemmExecutor::<f32>::new().prepack_b(weights), biases })
    }

    pub(crate) fn norm(&self, name: &str, width: usize, epsilon: f32) -> Result<Norm> {
        // Models that came from TensorFlow have the names gamma and beta.
        let is_old = self.0.tensor(&format!("{name}.gamma")).is_ok();
        let [scales, biases] = if is_old { ["gamma", "beta"] } else { ["weight", "bias"] };
        let scales = self.numbers(&format!("{name}.{scales}"), &[width])?;
        let biases = self.optional(&format!("{name}.{biases}"), width)?;
        Ok(Norm { scales, biases: biases.unwrap_or(vec![0.0; width]), epsilon })
    }

    fn optional(&self, name: &str, length: usize) -> Result<Option<Vec<f32>>> {
        self.0.tensor(name).is_ok().then(|| self.numbers(name, &[length])).transpose()
    }

    fn numbers(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.tensor(name, shape).map(|(bytes, decode)| decode(bytes))
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<(&'a [u8], Decode)> {
        let tensor = self.0.tensor(name)?;
        let decode: Decode = match tensor.dtype() {
            _ if tensor.shape() != shape => Err(format!("{name} is not of the shape {shape:?}"))?,
            Dtype::F64 => |bytes| each(bytes, |bytes| f64::from_le_bytes(bytes) as f32),
            Dtype::F32 => |bytes| each(bytes, f32::from_le_bytes),
            Dtype::BF16 => |bytes| each(bytes, |[low, high]| f32::from_le_bytes([0, 0, low, high])),
            Dtype::F16 => |bytes| each(bytes, half),
            // With its bits moved to their places in an F16, only the bias of the exponent differs.
            Dtype::F8_E4M3 => {
                |bytes| each(bytes, |[b]| half([b << 7, (b & 128) | (b >> 1 & 63)]) * 256.0)
            }
            other => Err(format!("{name} holds {other}, which is not supported"))?,
        };
        Ok((tensor.data(), decode))
    }
}

impl Table {
    pub(crate) fn row(&self, number: usize) -> Result<Vec<f32>> {
        let row = self.bytes.chunks(self.row_bytes).nth(number);
        Ok(row.map(self.decode).ok_or("the tokenizer does not fit the model")?)
    }
}

fn each<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(number).collect()
}

fn half(bytes: [u8; 2]) -> f32 {
    f16::from_bits(u16::from_le_bytes(bytes)).to_f32()
}
