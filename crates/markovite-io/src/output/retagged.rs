//! Files of tagged words, written back with other tags.

use super::Sink;
use crate::observations::Input;
use crate::{Answer, Error, Observations, Result};

/// Writes the input back with the `states` of `path` in `column`, and nothing else changed. Returns
/// false, with nothing written, unless it is files of tagged words.
pub fn write_retagged(
    sink: &mut Sink,
    observations: &Observations,
    column: &str,
    (path, states): (&Answer, &[String]),
) -> Result<bool> {
    let mut fields = Vec::new();
    for Input { table, .. } in &observations.inputs {
        let field = table.column(column)?.saturating_sub(table.main_column.unwrap_or(0));
        if field == 0
            || table.tagged.is_none()
            || table.format != observations.inputs[0].table.format
        {
            return Ok(false);
        }
        fields.push(field);
    }
    if states.iter().any(|name| name.contains(['\t', '\n', '\r'])) {
        return Ok(false);
    }
    // The file that the output has come to, and the line ends that another would need first.
    let (mut latest, mut wanting) = (0, "");
    observations.each_batch(|batch| {
        let (own, path) = (batch.observations, batch.path(path)?);
        let step_of = own.steps_by_row();
        for (file, (input, first)) in (batch.file..).zip(own.inputs.iter().zip(&own.input_starts)) {
            let text = input.table.tagged.as_ref().expect("each batch has the format of its file");
            let bytes = text.retagged(fields[file], |row| &states[path[step_of(first + row)]]);
            if std::mem::replace(&mut latest, file) != file {
                sink.put(wanting)?;
            }
            wanting = match bytes[..] {
                [.., b'\n', b'\n'] | [.., b'\n', b'\r', b'\n'] => "",
                [.., b'\n'] => "\n",
                _ => "\n\n",
            };
            sink.put(bytes)?;
        }
        Ok::<_, Error>(())
    })?;
    Ok(true)
}
