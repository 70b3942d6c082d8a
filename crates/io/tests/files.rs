//! Reading and writing files.

mod common;

use common::{read_bytes, written};
use pfnn_core::{Axis, Layout, Provenance, Result, Seed, Trajectories};
use pfnn_io::{Arrangement, Array, Loaded, ReadOptions, Role, hdf5::Group, write};

fn text(contents: &str) -> Result<Loaded> {
    read_bytes("data.csv", contents, &ReadOptions::default())
}

fn random(layout: Layout, count: usize, frames: usize) -> Trajectories {
    let series =
        (0..count as u64).map(|index| Seed(index).random().normals(frames * layout.frame_len())).collect();
    Trajectories::new(layout, series, Some(0.25)).unwrap()
}

fn standard(name: &str, data: &Trajectories) -> Vec<u8> {
    written(name, |path| write(path, data, &Arrangement::standard(data)))
}

#[test]
fn hdf5_keeps_everything_and_the_others_keep_the_values() {
    let layouts = [
        Layout::new(vec![], &["x", "y"]),
        Layout::new(vec![Axis::homogeneous(5, 2.5)], &["u"]),
        Layout::new(vec![Axis::new(3, false), Axis::homogeneous(4, 1.0)], &["u", "größe"]),
    ];
    for layout in layouts {
        let mut data = random(layout, 2, 6);
        data.provenance = Some(Provenance {
            system: "mine".into(),
            parameters: [("a".into(), 1.5.into())].into_iter().collect(),
            seed: Some(u64::MAX),
        });
        assert_eq!(read_bytes("a.h5", standard("a.h5", &data), &ReadOptions::default()).unwrap().data, data);
        let options = ReadOptions { axes: Arrangement::standard(&data).axes, ..Default::default() };
        assert_eq!(
            read_bytes("a.npy", standard("a.npy", &data), &options).unwrap().data.series(),
            data.series()
        );
        if data.layout().grid.len() < 2 {
            let table = read_bytes("a.csv", standard("a.csv", &data), &ReadOptions::default()).unwrap().data;
            assert_eq!((table.series(), table.dt), (data.series(), data.dt));
        }
    }
}

/// An npy file of little-endian 16-bit integers.
fn npy(shape: &str, fortran: bool, values: &[i16]) -> Vec<u8> {
    let header = format!(
        "{{'descr': '<i2', 'fortran_order': {}, 'shape': {shape}, }}\n",
        if fortran { "True" } else { "False" }
    );
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
    start.into_iter().chain(values.iter().flat_map(|value| value.to_le_bytes())).collect()
}

#[test]
fn memory_order_and_named_axes_are_honoured_and_restored() {
    let columns = [1, 5, 3, 2, 4, 0];
    let frames = [vec![1.0, 2.0, 5.0, 4.0, 3.0, 0.0]];
    assert_eq!(
        read_bytes("a.npy", npy("(3, 2)", true, &columns), &ReadOptions::default()).unwrap().data.series(),
        frames
    );

    let options =
        ReadOptions { axes: vec![Role::Variable, Role::Time], periodic: true, ..Default::default() };
    let loaded = read_bytes("a.npy", npy("(2, 3)", false, &columns), &options).unwrap();
    assert_eq!((loaded.data.series(), loaded.data.layout().is_periodic()), (&frames[..], true));
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("b.npy"), &loaded.data, &loaded.continuation()).unwrap();
    let expected = Array { shape: vec![2, 3], values: columns.map(f64::from).to_vec() };
    assert_eq!(pfnn_io::read_array(&folder.path().join("b.npy")).unwrap(), expected);
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    for (shape, cause) in
        [("(100000, 100)", "cut short"), ("(100000000, 100000)", "limit"), ("(0, 3)", "empty")]
    {
        let error = read_bytes("a.npy", npy(shape, false, &[1, 2]), &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_foreign_hdf5_file_has_its_time_recognised_and_its_ambiguity_named() {
    let mut file = Group::default();
    file.datasets.insert("t".into(), vec![5.0, 5.5, 6.0].into());
    file.group("run")
        .datasets
        .insert("q".into(), Array::from_rows(&[[1.0, 5.0, 3.0], [2.0, 4.0, 0.0]]).into());
    let loaded =
        read_bytes("a.h5", written("a.h5", |path| file.write(path)), &ReadOptions::default()).unwrap();
    assert_eq!(
        (loaded.data.dt, &loaded.data.series()[0][..]),
        (Some(0.5), &[1.0, 2.0, 5.0, 4.0, 3.0, 0.0][..])
    );
    assert_eq!(loaded.continuation().clock.unwrap().starts, [6.5]);

    file.datasets.insert("p".into(), vec![7.0, 8.0, 9.0].into());
    let bytes = written("a.h5", |path| file.write(path));
    let error = read_bytes("a.h5", &bytes, &ReadOptions::default()).unwrap_err().to_string();
    assert!(error.contains("option `variable = A,B`") && error.contains("run/q [2, 3]"), "{error}");
    let chosen =
        read_bytes("a.h5", &bytes, &ReadOptions { variable: Some("p".into()), ..Default::default() })
            .unwrap();
    assert_eq!(chosen.data.series(), [[7.0, 8.0, 9.0]]);
}

#[test]
fn text_as_people_save_it_reads_like_the_clean_file() {
    let clean = text("t,a,b\n0,1.5,-2\n0.5,2.25,3\n1,0.5,4\n").unwrap().data;
    assert_eq!((clean.dt, &clean.series()[0][..]), (Some(0.5), &[1.5, -2.0, 2.25, 3.0, 0.5, 4.0][..]));
    for variant in [
        "\u{feff}t,a,b\r\n0,1.5,-2\r\n\r\n0.5,2.25,3\r\n1,0.5,4",
        "t;a;b\n0;1,5;-2\n0,5;2,25;3\n1;0,5;4\n;;\n",
        "My run, day 1\n\nt\ta\tb\n0\t1.5\t-2\n0.5\t2.25\t3\n1\t0.5\t4\n",
        "# made by savetxt\n# t a b\n  0   1.5  -2\n 0.5  2.25e0  3\n 1 .5 4\n",
        "\"t\",\"a\",\"b\",\n0, 1.5, -2,\n0.5, 2.25, 3,\n1, 0.5, 4,\n",
        "t,a,b\ns,m/s,-\n0,1.5,-2\n0.5,2.25,3\n1,0.5,4\n",
        ",a,t,b\n0,1.5,0,-2\n1,2.25,0.5,3\n2,0.5,1,4\n",
    ] {
        assert_eq!(text(variant).unwrap().data, clean, "{variant:?}");
    }
    let picked = ReadOptions { columns: vec!["a".into(), "b".into()], ..Default::default() };
    let annotated = "t,a,note,b\n0,1.5,start,-2\n0.5,2.25,,3\n1,0.5,end,4\n";
    assert_eq!(read_bytes("a.csv", annotated, &picked).unwrap().data, clean);
}

#[test]
fn faulty_text_gets_a_message_that_names_the_cause() {
    for (contents, cause) in [
        ("a,b\n1,2\n3,x\n", "line 3, column 2: `x`"),
        ("a,b\n1,2\n#DIV/0!,3\n", "line 3, column 1"),
        ("a,b\n1,2x\n3,4\n", "line 2, column 2"),
        ("a,b\n1,2\n3\n5,6\n", "line 3 has 1 values"),
        ("a,b,c\n1,2\n3,4\n", "names 3 columns"),
        ("a;b\n1,234;2\n5,678;3\n", "decimals or thousands"),
        ("a,b\n1,2\n3,inf\n", "inf in variable `b` at frame 1"),
        ("a,b\nNA,2\n3,NA\n", "every frame lacks a value"),
        (
            "date,a\n01/02/2024,2\n02/02/2024,1\n",
            "may be 2024-02-01 (option `date_format = %d/%m/%Y`) or 2024-01-02",
        ),
        ("date,a\nEaster,2\nWhitsun,1\n", "a date like 2024-01-31"),
        ("t,a\n0,1\n1,2\n1,1\n", "does not always increase"),
        ("t,a\n0,1\n1,2\n4,1\n", "steps run from 1 to 3; set option `resample`"),
        ("a,b\n", "no rows of numbers"),
    ] {
        let error = text(contents).and_then(|loaded| loaded.usable()).unwrap_err().to_string();
        assert!(error.contains(cause), "{contents:?}: {error}");
    }
}

#[test]
fn dates_and_rising_columns_are_time_and_ids_are_trajectories() {
    let dated = text("day,id,a\n2024-02-27,p,1\n2024-02-27,q,7\n2024-02-28,p,2\n2024-02-28,q,8\n").unwrap();
    assert_eq!(dated.data.series(), [[1.0, 2.0], [7.0, 8.0]]);
    let next =
        String::from_utf8(written("a.csv", |path| write(path, &dated.data, &dated.continuation()))).unwrap();
    assert!(next.starts_with("id,day,a\np,2024-02-29,1.0\np,2024-03-01"), "{next}");

    assert_eq!(text(",a\n2024-02-27,1\n2024-02-28,5\n").unwrap().data.dt, Some(1.0));

    let rows: String = (0..10).map(|row| format!("{} {}\n", 0.1 * row as f64, row % 3)).collect();
    assert_eq!((text(&rows).unwrap().data.dt, text(&rows).unwrap().data.frame_len()), (Some(0.1), 1));
    let timeless = ReadOptions { time: Some("none".into()), ..Default::default() };
    assert_eq!(read_bytes("a.dat", rows, &timeless).unwrap().data.frame_len(), 2);
}

#[test]
fn a_name_that_looks_like_a_formula_stays_text() {
    let data = random(Layout::new(vec![], &["=1+1", "a,\"b\" c"]), 1, 3);
    let bytes = standard("a.csv", &data);
    assert!(bytes.starts_with(b"trajectory,time,'=1+1,"));
    assert_eq!(read_bytes("a.csv", bytes, &ReadOptions::default()).unwrap().data, data);

    let loaded = text("id,t,a\nnone,s,+m\n@x,0,1\n@x,1,2\n").unwrap();
    let bytes = written("a.csv", |path| write(path, &loaded.data, &loaded.continuation()));
    assert_eq!(String::from_utf8(bytes).unwrap(), "id,t,a\n'-,s,'+m\n'@x,2,1.0\n'@x,3,2.0\n");
}

#[test]
fn random_tables_read_the_same_in_random_dialects() {
    let mut random = Seed(0).random();
    for _ in 0..300 {
        let (rows, width) = (2 + random.below(6), 1 + random.below(4));
        let values = Vec::from_iter(
            (0..rows * width).map(|_| random.normal() * 10f64.powi(random.below(12) as i32 - 6)),
        );
        let (delimiter, mark) =
            [(",", "."), (", ", "."), ("\t", "."), ("\t", ","), (";", ","), ("   ", ".")][random.below(6)];
        let above = ["", "\u{feff}", "# a comment\n", "Title\n\n"][random.below(4)];
        let end = ["\n", "\r\n", "\n\n"][random.below(3)];
        let names = Vec::from_iter((0..width).map(|column| format!("c{column}")));
        let mut contents = format!("{above}time{delimiter}{}", names.join(delimiter));
        for (row, values) in values.chunks(width).enumerate() {
            let cells = Vec::from_iter(values.iter().map(|value| value.to_string().replace('.', mark)));
            contents += &format!("{end}{}{delimiter}{}", 2 * row, cells.join(delimiter));
        }
        let data = text(&contents).unwrap().data;
        assert_eq!(
            (data.series(), data.dt, &data.layout().variables),
            (&[values][..], Some(2.0), &names),
            "{contents:?}"
        );
    }
}

#[test]
fn an_ensemble_has_a_leading_axis_and_reads_back_as_trajectories() {
    let data = random(Layout::new(vec![], &["x", "y"]), 2, 4);
    let (members, arrangement) = ([data.clone(), data.clone(), data.clone()], Arrangement::standard(&data));
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.h5", "a.csv", "a.npy"] {
        pfnn_io::write_layers(&folder.path().join(name), pfnn_io::Layers::Members, &members, &arrangement)
            .unwrap();
    }
    assert_eq!(pfnn_io::read_array(&folder.path().join("a.npy")).unwrap().shape, [3, 2, 4, 2]);
    for name in ["a.h5", "a.csv"] {
        let found = pfnn_io::read(&folder.path().join(name), &ReadOptions::default()).unwrap().data;
        assert_eq!((found.count(), &found.series()[4..]), (6, data.series()));
    }
}

#[test]
fn cut_and_corrupted_files_never_panic() {
    let (data, mut random) = (random(Layout::new(vec![], &["x", "y"]), 2, 9), Seed(0).random());
    for name in ["a.h5", "a.npy", "a.csv"] {
        let sound = standard(name, &data);
        // The C library trusts its heap of strings, which has no checksum, and crashes if that is damaged.
        let kinds_of_damage = if cfg!(feature = "libhdf5") && name == "a.h5" { 1 } else { 3 };
        let mut refused = 0;
        for _ in 0..300 {
            let mut bytes = sound.clone();
            let at = random.below(bytes.len());
            match random.below(kinds_of_damage) {
                0 => bytes.truncate(at),
                1 => bytes[at] = random.below(256) as u8,
                _ => bytes[at] = b",;\t\n\" #0"[random.below(8)],
            }
            refused += usize::from(read_bytes(name, bytes, &ReadOptions::default()).is_err());
        }
        assert!(refused > 50, "{name}: {refused}");
    }
}
