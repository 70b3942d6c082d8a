//! What users write. These rely on things that no single signature shows: inference, coercions and name lookup.

mod glob_imports;
mod own_dynamics;
mod own_fit;
mod registry;
