//! Where a table is, how its values are written, and which of them belong together.

use pfnn_core::Seed;

use super::*;

#[test]
fn blocks_and_runs_are_trajectories() {
    let blocks = |line: fn(usize) -> String, between: &str| {
        table("", |row| format!("{}{}", if row > 0 && row % 8 == 0 { between } else { "" }, line(row)))
    };
    let expected = Vec::from_iter(xs(ROWS).chunks(8).map(<[f64]>::to_vec));
    let timed = |row| format!("{} {{x}}", 0.5 * (row % 8) as f64);
    for contents in [blocks(timed, "\n\n"), blocks(timed, "# next\n"), blocks(|_| "{x}".into(), "\n")] {
        assert_eq!(read(&contents).data.series(), expected, "{contents}");
    }
    let runs = table("day,x,replicate\n", |row| format!("{},{{x}},{}", 2 * (row % 8), 1 + row / 8));
    assert_eq!((read(&runs).data.series(), read(&runs).data.dt), (&expected[..], Some(2.0)));
    let plots = table("x,plot\n", |row| format!("{{x}},{}", [7, 3, 5][row / 8]));
    assert_eq!(read_with(plots, json!({ "id": ["plot"] })).unwrap().data.series(), expected);
    // Where the time goes on, a blank line means nothing.
    assert_series(&blocks(|row| format!("{row} {{x}}"), "\n\n"), "24");
}

#[test]
fn a_long_table_is_read_by_the_option_that_its_refusal_names() {
    let long =
        table("time,species,count\n", |row| format!("{},{},{{x}}", row / 2, ["hare", "lynx"][row % 2]));
    assert!(refusal(&long).contains("option `long = species`"));
    let wide = read_with(&long, json!({ "long": "species" })).unwrap().data;
    assert_eq!(
        (wide.series(), &wide.layout().variables[..]),
        (&[xs(ROWS)][..], &["hare", "lynx"].map(String::from)[..])
    );
    assert_eq!(
        read_with(&long, json!({ "long": "species", "columns": ["lynx"] })).unwrap().data.window(0, 0..2),
        [x(1), x(3)]
    );
    assert_eq!(read_with(&long, json!({ "id": ["species"] })).unwrap().data.count(), 2);
    assert!(
        read_with(long + "0,hare,1\n", json!({ "long": "species" }))
            .unwrap_err()
            .to_string()
            .contains("two values")
    );
}

#[test]
fn marks_and_empty_rows_are_missing_values() {
    let with_gap = |above: &str, before: &str, gap: &str| {
        table(above, |row| if row == 12 { gap.into() } else { before.replace('#', &row.to_string()) + "{x}" })
    };
    let expected = [xs(12), xs(ROWS)[13..].to_vec()];
    for mark in ["-99.9", "-999", "9999", "1e20", "***"] {
        assert_eq!(read(&with_gap("t,x\n", "#,", &format!("12,{mark}"))).data.series(), expected, "{mark}");
    }
    for empty in ["\"\"", ""] {
        assert_eq!(read(&with_gap("x\n", "", empty)).data.series(), expected);
    }
    assert_eq!(read(&with_gap("x,y\n", "{x},", ",")).data.count(), 2);
    assert_eq!(read(&with_gap("id,x\n", "a,", "a,")).data.series(), expected);
    let marked = with_gap("t,x\n", "#,", "12,-99.9");
    assert!(warns(&read(&marked), "-99.9"));
    assert_eq!(read_with(marked, json!({ "missing": ["none"] })).unwrap().data.count(), 1);
    for mark in ["M", "-8"] {
        let loaded =
            read_with(with_gap("t,x\n", "#,", &format!("12,{mark}")), json!({ "missing": [mark] })).unwrap();
        assert_eq!(loaded.data.series(), expected);
    }
    // Near the data it is a measurement.
    assert_eq!(
        read(&table("x\n", |row| (if row == 5 { 99.9 } else { 20.0 * x(row) - 15.0 }).to_string()))
            .data
            .count(),
        1
    );
}

#[test]
fn the_table_is_found_among_preambles_footers_and_a_cut_last_line() {
    let rows = |above: &str| table(above, |row| format!("{row},{{x}}"));
    for above in [
        "Instrument,bench logger\nPoints,24\nInterval,0.01\n\ntime,x\n",
        "Operator,me\ntime,x\n",
        "A title\n\"time\",\"x\"\ns,V\n,Avg\n",
    ] {
        assert_eq!(assert_series(&rows(above), "24").data.layout().variables, ["x"], "{above}");
    }
    assert!(warns(&assert_series(&(rows("t,x\n") + "24"), "24"), "line 26, `24`"));
    assert_series(&(rows("t,x\n") + "Mean,0.3\n\nSource: the bench\n"), "24");
    assert!(refusal(&(rows("t,x\n") + "24,1,2\n")).contains("line 26 has 3 values"));
    for first in ["about 0,1.5\n", "start,1.5\n"] {
        assert!(refusal(&rows(&format!("t,x\n{first}"))).contains("line 2, column 1"), "{first}");
    }
    let twice = rows("t,x\n") + "A second table\n7,7\n";
    assert!(refusal(&twice).contains("option `footer`"));
    assert_eq!(read_with(twice, json!({ "footer": 2 })).unwrap().data.series(), [xs(ROWS)]);
    assert_eq!(read_with(rows("7,7\nt,x\n"), json!({ "skip": 1 })).unwrap().data.series(), [xs(ROWS)]);
}

#[test]
fn an_oscilloscope_gives_its_channels_their_units_and_its_step() {
    let numbered =
        table("x-axis,1,2\nsecond,Volt,Volt\n", |row| format!("{:+E},{{x}},{{x}}", 1e-5 * row as f64 - 1e-4));
    let stated = table("CH1,CH2,Start,Increment,\nVolt,Volt,-1.0e-04,1.0e-05\n", |_| "{x},{x},".into());
    for (contents, names) in [(numbered, ["1", "2"]), (stated, ["CH1", "CH2"])] {
        let loaded = read(&contents);
        assert_eq!(
            (loaded.data.dt, &loaded.data.layout().variables[..]),
            (Some(1e-5), &names.map(String::from)[..])
        );
        assert_eq!(
            (&*loaded.arrangement.metadata.units[names[1]], &*next_stamp(&loaded)),
            ("Volt", "0.00014")
        );
    }
}

#[test]
fn a_header_of_numbers_is_doubted_and_can_be_declared() {
    let contents = table("0.5,1.0,1.5\n", |_| "{x},7,{x}".into());
    assert!(warns(&read(&contents), "option `header`"));
    let loaded = read_with(contents, json!({ "header": true })).unwrap();
    assert_eq!((loaded.data.total_frames(), &*loaded.data.layout().variables[2]), (ROWS, "1.5"));
}

#[test]
fn numbers_are_read_with_commas_brackets_and_fortrans_exponents() {
    let commas = table("x\n", |row| x(row).to_string().replace('.', ","));
    assert_eq!(read(&commas).data.series(), [xs(ROWS)]);
    assert_eq!(read_with(commas, json!({ "delimiter": "," })).unwrap().data.frame_len(), 2);
    assert_series(&table("", |row| format!(" {:E}  {:E}", row as f64, x(row)).replace('E', "D")), "24");
    let probes = read(&table("# Probe 0 (1 0 0)\n#  Time\n", |row| format!("  {row}   ({{x}} 0 {{x}})")));
    assert_eq!(probes.data.window(0, 1..2), [x(1), 0.0, x(1)]);
    let thousands = "t;x\n0;1,234\n1;5,678\n";
    assert_eq!(
        read_with(thousands, json!({ "decimal": "point" })).unwrap().data.series(),
        [[1234.0, 5678.0]]
    );
    assert!(refusal("t,x\n0,1.5\n1,(2.5)\n").contains("line 3, column 2"));
}

#[test]
fn other_encodings_are_read_and_what_is_no_text_is_refused() {
    let contents = table("time\tT (°C)\n", |row| format!("{row}\t{{x}}"));
    let clean = read(&contents).data;
    let utf16 = Vec::from_iter(format!("\u{feff}{contents}").encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(read_with(&utf16, json!({})).unwrap().data, clean);
    assert!(read_with(&utf16[2..], json!({})).unwrap_err().to_string().contains("not text"));

    let latin1 = Vec::from_iter(contents.chars().map(|letter| letter as u8));
    let unsure = read_with(&latin1, json!({})).unwrap();
    assert!(unsure.data.series() == clean.series() && warns(&unsure, "option `encoding"));
    assert_eq!(read_with(&latin1, json!({ "encoding": "latin1" })).unwrap().data, clean);
}

#[test]
fn no_jumble_of_cells_and_settings_makes_the_reader_panic() {
    let cells = [
        "1",
        "2",
        "-99.9",
        "1990",
        "199001",
        "2021-01-01",
        "1/2/21",
        "10:00",
        "time",
        "year",
        "month",
        "id",
        "Jan",
        "",
        "\"",
        "#",
        "é",
        "1e999",
        "(3",
    ];
    let settings = [
        json!({}),
        json!({ "long": "1" }),
        json!({ "time": "0,1" }),
        json!({ "header": true }),
        json!({ "id": ["0"] }),
        json!({ "date_format": "%" }),
        json!({ "blank_lines": "split" }),
    ];
    let mut random = Seed(0).random();
    let mut accepted = 0;
    for _ in 0..2000 {
        let delimiter = [",", " ", ";"][random.below(3)];
        let usual = Vec::from_iter((0..1 + random.below(4)).map(|_| random.below(cells.len())));
        let mut contents = String::new();
        for _ in 0..random.below(14) {
            let cell =
                |&usual: &usize| cells[if random.below(6) == 0 { random.below(cells.len()) } else { usual }];
            contents += &(Vec::from_iter(usual.iter().map(cell)).join(delimiter)
                + ["\n", "\n", "\n\n"][random.below(3)]);
        }
        accepted += usize::from(read_with(contents, settings[random.below(settings.len())].clone()).is_ok());
    }
    assert!((20..1800).contains(&accepted), "{accepted}");
}

#[test]
fn thousands_do_not_swallow_dotted_dates_and_are_doubted_beside_semicolons() {
    let sales = table("Datum;Umsatz\n", |row| format!("{:02}.01.2020;1.{:03}", row + 1, row * 7 % 11));
    assert!(warns(&read(&sales), "option `decimal = comma`"));
    let loaded = read_with(sales, json!({ "decimal": "comma" })).unwrap();
    assert_eq!((loaded.data.window(0, 0..2), &*next_stamp(&loaded)), (&[1000.0, 1007.0][..], "2020-01-25"));
    assert_series(&table("t,x\n", |row| format!("{row},{{x}}%")), "24");
}

#[test]
fn archives_have_remarks_stars_and_a_year_that_has_only_begun() {
    for remark in ["@ subtitle \"Backbone\"\n", "# sigma=10 rho=28 dt=0.02\n"] {
        assert_eq!(
            read(&table(remark, |row| format!("{row} {{x}} {{x}}"))).data.layout().variables,
            ["v0", "v1"]
        );
    }
    let buoy =
        read(&table("#YY MM DD hh WSPD\n#yr mo dy hr m/s\n", |row| format!("2021 01 01 {row:02} {{x}}")));
    assert_eq!(buoy.arrangement.metadata.units["WSPD"], "m/s");
    assert_series(&table("", |row| format!("{row} {{x}}{}", if row > 19 { " *" } else { "" })), "24");
    let named_too_many = table("time\tx\tComment\n", |row| format!("{row}\t{{x}}"));
    assert_eq!(read_with(named_too_many, json!({ "header": true })).unwrap().data.layout().variables, ["x"]);

    let year = |(year, months): (usize, &[f64])| {
        format!("{} {}\n", 2007 + year, Vec::from_iter(months.iter().map(f64::to_string)).join(" "))
    };
    let begun = read(&String::from_iter(xs(29).chunks(12).enumerate().map(year)));
    assert_eq!((begun.data.series(), &*next_stamp(&begun)), (&[xs(29)][..], "2009-06-01"));
}

#[test]
fn a_chosen_column_without_a_heading_is_named_by_its_place() {
    let monthly = table("", |row| format!("{};{};7;{{x}}", 1998 + row / 12, 1 + row % 12));
    assert_eq!(read_with(monthly, json!({ "columns": ["3"] })).unwrap().data.layout().variables, ["v3"]);
    let timed = table("", |row| format!("{row};7;{{x}}"));
    assert_eq!(read_with(timed, json!({ "columns": ["2"] })).unwrap().data.layout().variables, ["v1"]);
}

#[test]
fn a_name_that_several_columns_have_picks_the_first_with_a_warning() {
    let contents = table("t,V,V,I\n", |row| format!("{row},{{x}},{},{{x}}", x(row + 1)));
    let picked = |name: &str| read_with(&contents, json!({ "columns": [name] })).unwrap();
    assert_eq!(picked("V").data.series(), [xs(ROWS)]);
    assert!(warns(&picked("V"), "2 columns are called `V`"));
    assert!(picked("I").warnings.is_empty());
}
