//! Roll-outs on the CPU, from packed weights, with the members split across threads.

use pfnn_core::Group;
use pfnn_learn::Embedding;
use rayon::prelude::*;

use super::{
    constraints::{Constraints, OnHost},
    graphs::{Programs, Step},
};
use crate::graph::Packed;

pub(super) struct HostEngine {
    embedding: Embedding,
    programs: Programs<Packed>,
    constraints: OnHost,
    /// The values of a state's memory.
    memory_len: usize,
    /// Whether a window is simply a frame in grid order.
    window_is_frame: bool,
}

impl HostEngine {
    pub fn new(
        embedding: &Embedding,
        programs: Programs<Packed>,
        memory_len: usize,
        constraints: &Constraints,
    ) -> Self {
        Self {
            constraints: OnHost::new(constraints, embedding.layout()),
            memory_len,
            window_is_frame: embedding.delays() == 1 && embedding.order().is_sorted(),
            embedding: embedding.clone(),
            programs,
        }
    }

    pub fn group_size(&self, members: usize) -> usize {
        self.programs.steps[0].group_size(members)
    }

    /// The memories of `windows`, if states have one.
    pub fn encode(&self, windows: &[f64]) -> Vec<f64> {
        let Some(encode) = &self.programs.encode else { return Vec::new() };
        let (mut runner, mut memory) = (encode.runner(1), vec![0.0; self.memory_len]);
        let encode = |window: &[f64]| {
            runner.run(&[&single(window).collect::<Vec<_>>()], &mut [&mut memory]);
            memory.iter().map(|&value| f64::from(value)).collect::<Vec<_>>()
        };
        windows.chunks_exact(self.embedding.window_len()).flat_map(encode).collect()
    }

    /// Returns the number of steps that the guard altered.
    pub fn advance(
        &self,
        groups: Vec<Group>,
        schedule: impl ExactSizeIterator<Item = Step> + Clone + Sync,
    ) -> usize {
        let threads = rayon::current_num_threads() / groups.len().max(1);
        let advance = |group| self.advance_group(group, schedule.clone(), threads);
        // A lone group would stay on the caller's thread, from which handing over work is slow.
        rayon::scope(|_| groups.into_par_iter().map(advance).sum())
    }

    fn advance_group(
        &self,
        (states, mut output): Group,
        schedule: impl ExactSizeIterator<Item = Step>,
        threads: usize,
    ) -> usize {
        let window_len = self.embedding.window_len();
        let frame_len = self.embedding.order().len();
        let state_len = window_len + self.memory_len;
        let steps = schedule.len();
        let mut windows: Vec<_> =
            states.chunks_exact(state_len).flat_map(|state| single(&state[..window_len])).collect();
        let mut memories: Vec<_> =
            states.chunks_exact(state_len).flat_map(|state| single(&state[window_len..])).collect();
        let mut next_memories = memories.clone();
        let mut frames = vec![0.0; states.len() / state_len * frame_len];
        let mut spare = [frames.clone(), frames.clone()];
        let mut encoder = self.programs.encode.as_ref().map(|packed| packed.runner(threads));
        let mut steppers: Vec<_> = self.programs.steps.iter().map(|packed| packed.runner(threads)).collect();
        let mut constraints = self.constraints.clone();
        let mut guarded = 0;

        for (index, step) in schedule.enumerate() {
            if let Some(encoder) = &mut encoder {
                if step.reencode {
                    encoder.run(&[&windows], &mut [&mut memories]);
                }
                steppers[step.program].run(&[&windows, &memories], &mut [&mut frames, &mut next_memories]);
                std::mem::swap(&mut memories, &mut next_memories);
            } else {
                steppers[step.program].run(&[&windows], &mut [&mut frames]);
            }
            let newest = if self.window_is_frame {
                guarded += constraints.apply(&windows, &mut frames, frame_len);
                std::mem::swap(&mut windows, &mut frames);
                &windows
            } else {
                let [previous, newest] = &mut spare;
                self.to_grid_order(&windows, &frames, previous, newest);
                guarded += constraints.apply(previous, newest, frame_len);
                self.push(newest, &mut windows);
                &*newest
            };
            if let Some(output) = &mut output {
                for (frame, output) in
                    newest.chunks_exact(frame_len).zip(output.chunks_exact_mut(steps * frame_len))
                {
                    self.embedding.restore(frame, &mut output[index * frame_len..][..frame_len]);
                }
            }
        }
        for (member, state) in states.chunks_exact_mut(state_len).enumerate() {
            let values = windows[member * window_len..][..window_len]
                .iter()
                .chain(&memories[member * self.memory_len..]);
            state.iter_mut().zip(values).for_each(|(target, &value)| *target = value.into());
        }
        guarded
    }

    /// Writes the newest frames of `windows`, and the `predicted` ones, in grid order.
    fn to_grid_order(&self, windows: &[f32], predicted: &[f32], previous: &mut [f32], newest: &mut [f32]) {
        let order = self.embedding.order();
        for (window, frame) in
            windows.chunks_exact(self.embedding.window_len()).zip(previous.chunks_exact_mut(order.len()))
        {
            self.embedding.newest(window, frame);
        }
        for (predicted, frame) in
            predicted.chunks_exact(order.len()).zip(newest.chunks_exact_mut(order.len()))
        {
            order.iter().zip(predicted).for_each(|(&index, &value)| frame[index as usize] = value);
        }
    }

    /// Moves `windows` one step on, with `frames` as their newest.
    fn push(&self, frames: &[f32], windows: &mut [f32]) {
        let order = self.embedding.order();
        let width = self.embedding.frame_width();
        for (frame, window) in
            frames.chunks_exact(order.len()).zip(windows.chunks_exact_mut(self.embedding.window_len()))
        {
            for (site, row) in
                order.chunks_exact(width).zip(window.chunks_exact_mut(self.embedding.window_width()))
            {
                row.copy_within(..row.len() - width, width);
                row.iter_mut().zip(site).for_each(|(value, &index)| *value = frame[index as usize]);
            }
        }
    }
}

fn single(values: &[f64]) -> impl Iterator<Item = f32> {
    values.iter().map(|&value| value as f32)
}
