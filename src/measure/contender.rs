//! The codecs that take part.

use std::fmt;

use super::{Choice, Training, Workload};
use crate::codec::Codec;
use crate::codec::mix::{Mix, Model};

/// A codec, and what a report says about it.
#[non_exhaustive]
pub struct Contender {
    /// The name in the report.
    pub name: String,
    /// What is measured.
    pub codec: Box<dyn Codec>,
    /// Whether it has a model or a dictionary.
    pub trained: bool,
    /// The name of its model, if that came from a file.
    pub model: Option<String>,
    /// Whether it can be the best peer.
    pub peer: bool,
}

impl Contender {
    /// Enters a codec under its own name, as untrained and no peer.
    pub fn new(codec: Box<dyn Codec>) -> Self {
        Self {
            name: codec.name(),
            codec,
            trained: false,
            model: None,
            peer: false,
        }
    }
}

impl fmt::Debug for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Contender")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

/// Builds each choice with each of the named models, with the training, and untrained, as far as
/// it can use them.
pub fn contenders(
    choices: &[Choice],
    training: Option<&Training>,
    models: &[(String, Model)],
    workload: &Workload,
) -> Vec<Contender> {
    let dictionary = training.and_then(|training| training.dictionary.as_ref());
    let fresh = training.and_then(|training| Some((None, &training.mix.as_ref()?.model)));
    let named = models.iter().map(|(name, model)| (Some(name), model));
    let models = Vec::from_iter(named.chain(fresh));

    let (mut contenders, direction) = (Vec::new(), workload.direction);
    for (index, choice) in choices.iter().enumerate() {
        if choices[..index].contains(choice) {
            continue;
        }
        let enter = |codec, trained| Contender {
            name: choice.name.clone(),
            codec,
            trained,
            model: None,
            peer: choice.is_peer(),
        };
        if let Some(level) = choice.level() {
            contenders.extend(models.iter().map(|&(name, model)| Contender {
                model: name.cloned(),
                ..enter(Box::new(Mix::trained(level, model, direction)), true)
            }));
        }
        if dictionary.is_some() && choice.uses_dictionary() {
            contenders.push(enter(choice.spec.build(dictionary), true));
        }
        contenders.push(enter(choice.spec.build(None), false));
    }
    contenders
}
