//! Where a format has checksums, a damaged file is refused or gives the same data.

mod common;

use std::{io::Write, path::Path};

use common::{read_bytes, written};
use pfnn_core::{Error, Seed};
use pfnn_io::{
    ReadOptions, Store,
    hdf5::{Attribute, Group},
};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

/// Where `pattern` starts in `bytes`.
fn places(bytes: &[u8], pattern: &[u8]) -> Vec<usize> {
    (0..bytes.len()).filter(|&at| bytes[at..].starts_with(pattern)).collect()
}

fn flipped(sound: &[u8], at: usize, bit: usize) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    bytes[at] ^= 1 << bit;
    bytes
}

fn refusal(name: &str, bytes: Vec<u8>) -> String {
    read_bytes(name, bytes, &ReadOptions::default()).expect_err("the damage went unseen").to_string()
}

/// Flips one random bit in each of `count` equal stretches of a fixture, one at a time.
fn assert_flips_are_refused_or_harmless(name: &str, count: usize) {
    let sound = fixture(name);
    let expected = read_bytes(name, &sound, &ReadOptions::default()).unwrap();
    let stretch = sound.len() / count;
    let mut random = Seed(0).random();
    for index in 0..count {
        let at = index * sound.len() / count + random.below(stretch);
        let bit = random.below(8);
        if let Ok(loaded) = read_bytes(name, flipped(&sound, at, bit), &ReadOptions::default()) {
            let is_same = loaded.data == expected.data && loaded.arrangement == expected.arrangement;
            assert!(is_same, "{name} gives other data with bit {bit} of byte {at} flipped");
        }
    }
}

#[test]
fn a_flipped_bit_never_changes_the_data_of_an_npz_file() {
    assert_flips_are_refused_or_harmless("long-stored.npz", 40);
    assert_flips_are_refused_or_harmless("long-deflated.npz", 40);
    assert_flips_are_refused_or_harmless("state.npz", 100);
    assert_flips_are_refused_or_harmless("columns.npz", 100);
}

#[test]
fn a_flipped_bit_never_changes_the_data_of_a_compressed_mat_file() {
    assert_flips_are_refused_or_harmless("state.mat", 100);
    assert_flips_are_refused_or_harmless("long.mat", 100);
}

#[test]
fn a_flipped_bit_never_changes_the_data_of_an_hdf5_file_with_checksums() {
    assert_flips_are_refused_or_harmless("gzip.h5", 150);
    assert_flips_are_refused_or_harmless("fletcher32.h5", 150);
}

#[test]
fn a_damaged_npz_member_is_named() {
    let sound = fixture("long-stored.npz");
    for (name, at) in [("t", 1000), ("q", 8000)] {
        let error = refusal("a.npz", flipped(&sound, at, 0));
        assert!(error.contains(&format!("`{name}` is damaged")) && error.contains("checksum"), "{error}");
    }
}

#[test]
fn a_damaged_header_does_not_hide_an_npz_member() {
    let sound = fixture("columns.npz");
    // The first makes `x` a string, and the second a single number.
    for (from, to) in [(b"|i1", b"|S1"), (b"(6,", b"(1,")] {
        let mut bytes = sound.clone();
        let member = places(&sound, b"x.npy")[0];
        let at = member + places(&sound[member..], from)[0];
        bytes[at..at + to.len()].copy_from_slice(to);
        let error = refusal("a.npz", bytes);
        assert!(error.contains("`x` is damaged"), "{error}");
    }
}

#[test]
fn a_damaged_list_does_not_rename_or_drop_an_npz_member() {
    let sound = fixture("columns.npz");
    // `x` becomes a second `y`.
    let listed_name = places(&sound, b"x.npy")[1];
    let error = refusal("a.npz", flipped(&sound, listed_name, 0));
    assert!(error.contains("list of members is damaged"), "{error}");

    // The end of the file counts the members twice.
    let end = places(&sound, b"PK\x05\x06")[0];
    let mut bytes = sound.clone();
    bytes[end + 8] = 3;
    bytes[end + 10] = 3;
    refusal("a.npz", bytes);
}

#[test]
fn an_npz_array_that_is_not_used_may_be_damaged() {
    let bytes = flipped(&fixture("long-stored.npz"), 1000, 0);
    let options = ReadOptions { variable: Some("q".into()), time: Some("none".into()), ..Default::default() };
    assert_eq!(read_bytes("a.npz", bytes, &options).unwrap().data.total_frames(), 400);
}

#[test]
fn a_compressed_mat_file_whose_end_is_zeroed_is_refused() {
    let sound = fixture("long.mat");
    for zeros in [1, 4, 8, 16, 64, 256, 1024] {
        let mut bytes = sound.clone();
        bytes[sound.len() - zeros..].fill(0);
        let error = refusal("a.mat", bytes);
        assert!(error.contains("a compressed variable is damaged"), "{zeros}: {error}");
    }
}

#[test]
fn a_compressed_mat_variable_must_be_as_long_as_it_claims() {
    let sound = fixture("struct.mat");
    let (header, variable) = sound.split_at(128);
    let compressed = |contents: &[u8], after: &[u8]| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(contents).unwrap();
        let packed = [&encoder.finish().unwrap(), after].concat();
        [header, &15u32.to_le_bytes(), &(packed.len() as u32).to_le_bytes(), &packed].concat()
    };
    assert!(read_bytes("a.mat", compressed(variable, &[0; 3]), &ReadOptions::default()).is_ok());
    assert!(refusal("a.mat", compressed(&[variable, &[0]].concat(), &[])).contains("holds more than"));
    assert!(refusal("a.mat", compressed(&variable[..variable.len() - 1], &[])).contains("but claims"));
    assert!(refusal("a.mat", compressed(variable, variable)).contains("follow its end"));
}

#[test]
fn a_damaged_hdf5_chunk_is_refused_when_it_is_streamed() {
    let sound = fixture("fletcher32.h5");
    // The last chunk starts with the frame 3, -1, -5.
    let frame = [3f64.to_le_bytes(), (-1f64).to_le_bytes(), (-5f64).to_le_bytes()].concat();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.h5");
    std::fs::write(&path, flipped(&sound, places(&sound, &frame)[0], 0)).unwrap();
    let store = Store::open(&path, &ReadOptions::default()).unwrap().unwrap();
    assert!(store.read(&[(0, 0..3)]).is_ok());
    assert!(store.read(&[(0, 5..6)]).is_err());
}

#[test]
fn damaged_hdf5_attributes_are_not_taken_for_absent() {
    let sound = fixture("gzip.h5");
    let error = refusal("a.h5", flipped(&sound, places(&sound, b"scale_factor")[0], 0));
    assert!(error.contains("the attributes of `q` are damaged"), "{error}");

    let mut group = Group::default();
    for index in 0..20 {
        group.set(&format!("number_{index}"), Attribute::Integer(index));
    }
    let sound = written("a.h5", |path| group.write(path));
    let mut bytes = sound.clone();
    for at in places(&sound, b"number_7") {
        bytes[at] ^= 1;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    assert!(matches!(Group::read(file.path()), Err(Error::File { .. })));
}
