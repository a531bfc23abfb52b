//! Model files.

use std::ffi::{CString, c_char, c_void};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use pgtp::codec::mix::Model;

use crate::argument::{self, PgtpBytes};
use crate::status::{PgtpStatus, Result, c_text, guard};
use crate::{growable, handle};

/// What training learned of a game. Everything that is made from it shares one copy of its tables.
pub struct PgtpModel {
    pub model: Model,
    hash: CString,
    label: CString,
}

impl From<Model> for PgtpModel {
    fn from(model: Model) -> Self {
        Self {
            hash: c_text(&model.hash().to_string()),
            label: c_text(model.label()),
            model,
        }
    }
}

/// What `pgtp_model_info` lends, until the model is freed.
#[repr(C)]
#[derive(Default)]
pub struct PgtpModelInfo {
    /// 32 hexadecimal digits. Models with the same hash code every packet alike.
    hash: *const c_char,
    /// The text that the trainer was given.
    label: *const c_char,
    /// The model file.
    file: PgtpBytes,
}

/// Reads a model file from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_model_from_bytes(
    data: *const c_void,
    length: usize,
    model: *mut *mut PgtpModel,
) -> PgtpStatus {
    handle::create(model, "model", || {
        Ok(Model::from_bytes(argument::bytes(data, length, "data")?)?.into())
    })
}

/// Reads a model file, such as `pgtp train` writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_model_open(
    path: *const c_char,
    model: *mut *mut PgtpModel,
) -> PgtpStatus {
    handle::create(model, "model", || {
        let path = argument::path(path, "path")?;
        Ok(read(path).map_err(|failure| failure.at(path))?.into())
    })
}

fn read(path: &Path) -> Result<Model> {
    let mut bytes = Vec::new();
    let mut file = File::open(path)?.take(2 * Model::MAX_BYTES as u64);
    file.read_to_end(&mut bytes)?;
    Ok(Model::from_bytes(&bytes)?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_model_info_sized(
    model: *const PgtpModel,
    info: *mut PgtpModelInfo,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let info = &mut *growable::result(info, size, "info")?;
        let model = handle::shared(model, "model")?;
        *info = PgtpModelInfo {
            hash: model.hash.as_ptr(),
            label: model.label.as_ptr(),
            file: model.model.as_bytes().into(),
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_model_free(model: *mut PgtpModel) {
    handle::free(model);
}
