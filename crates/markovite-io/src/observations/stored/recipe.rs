//! How large inputs are cut into batches, the same way each time.

use std::sync::Arc;

use markovite::{EmissionSpec, Hmm};

use crate::ReadOptions;
use crate::family::Choice;
use crate::large::batches::{BatchSize, each_table};
use crate::large::origin::Origin;
use crate::large::{Flow, Halt};
use crate::observations::draw::Drawer;
use crate::observations::roles::Purpose;
use crate::observations::{Files, Input, Selection};

pub(super) struct Recipe {
    pub origins: Arc<[Origin]>,
    pub options: ReadOptions,
    pub selection: Selection,
    size: BatchSize,
    model: Option<Hmm>,
    family: Option<EmissionSpec>,
    choice: Option<Choice>,
}

/// Takes a batch with the index of its file, and the notes on that file if this is its first.
type Visit<'a> = &'a mut dyn FnMut(&Drawer, usize, Input, Option<Vec<String>>) -> Flow<()>;

impl Recipe {
    pub fn new(files: &Files, origins: Arc<[Origin]>, purpose: Purpose) -> Flow<Self> {
        let (model, family) = match purpose {
            Purpose::Model(model) => (Some(model.clone()), None),
            Purpose::Fit(family) => (None, family.cloned()),
        };
        let (mut options, selection) = (files.options_for(purpose), files.selection.clone());
        options.engine = options.memory.engine(options.engine);
        let size = BatchSize {
            bytes: (options.memory.bytes() / 128).min(8 << 20),
            rows: (options.memory.bytes() / 8 / (48 + files.answer_bytes)).max(4096),
        };
        let mut recipe = Self { origins, options, selection, size, model, family, choice: None };
        if let Purpose::Fit(None) = purpose {
            recipe.choice = recipe.survey()?;
        }
        Ok(recipe)
    }

    /// Reads on until the family that suits the data is certain: for counts, that is to the end.
    fn survey(&self) -> Flow<Option<Choice>> {
        let mut found = None;
        let outcome = self.each_input(&mut |_, _, Input { table, roles, .. }, _| {
            let choice = found.get_or_insert_with(|| Choice::new(&roles.numeric));
            let columns: Option<Vec<_>> =
                choice.places().iter().map(|&at| roles.modelled.get(at).copied()).collect();
            // A file that has too few columns is refused once it is read.
            if let Some(columns) = columns.filter(|_| !choice.is_final()) {
                choice.add(&table.numbers(&columns)?);
            }
            if choice.is_final() { Err(Halt::Enough) } else { Ok(()) }
        });
        match outcome {
            Ok(()) | Err(Halt::Enough) => Ok(found),
            Err(halt) => Err(halt),
        }
    }

    pub fn is_for_new_model(&self) -> bool {
        self.model.is_none()
    }

    pub fn each_input(&self, visit: Visit) -> Flow<()> {
        let purpose =
            self.model.as_ref().map_or(Purpose::Fit(self.family.as_ref()), Purpose::Model);
        let mut drawer = Drawer::new(&self.selection, purpose);
        (drawer.choice, drawer.has_parts) = (self.choice.as_ref(), true);
        for (file, origin) in self.origins.iter().enumerate() {
            let mut first_notes = Some(Vec::new());
            each_table(origin, &self.options, self.size, &mut |table| {
                let input = match &mut first_notes {
                    Some(notes) => drawer.begin(table, self.origins.len() > 1, notes)?,
                    None => drawer.go_on(table)?,
                };
                visit(&drawer, file, input, first_notes.take())
            })?;
        }
        Ok(())
    }
}
