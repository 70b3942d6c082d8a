//! Tables as instruments, archives and spreadsheets write them.

use pfnn_core::{Result, Seed, settings::Overrides};
use pfnn_io::{Loaded, ReadSettings};
use serde_json::{Value, json};

const ROWS: usize = 24;

/// What every table measures. It neither rises nor repeats soon.
fn x(row: usize) -> f64 {
    (row * 7 % 11) as f64 - 4.5
}

fn xs(count: usize) -> Vec<f64> {
    (0..count).map(x).collect()
}

/// `above`, and then a `line` for each row, in which `{x}` stands for the measurement.
fn table(above: &str, line: impl Fn(usize) -> String) -> String {
    let lines = (0..ROWS).map(|row| line(row).replace("{x}", &x(row).to_string()) + "\n");
    above.to_string() + &String::from_iter(lines)
}

fn read_with(contents: impl AsRef<[u8]>, settings: Value) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("record");
    std::fs::write(&path, contents).unwrap();
    let settings: Overrides = serde_json::from_value(settings).unwrap();
    let loaded = ReadSettings::default().or(&settings)?.read(&[path])?;
    loaded.usable().map(|()| loaded)
}

fn read(contents: &str) -> Loaded {
    read_with(contents, json!({})).unwrap_or_else(|error| panic!("{contents}: {error}"))
}

fn refusal(contents: &str) -> String {
    read_with(contents, json!({})).unwrap_err().to_string()
}

fn next_stamp(loaded: &Loaded) -> String {
    loaded.continuation().clock.unwrap().stamp(0, 0, loaded.data.dt.unwrap())
}

/// Asserts that the table is read as the measurements alone, and that a forecast would begin at `next`.
fn assert_series(contents: &str, next: &str) -> Loaded {
    let loaded = read(contents);
    assert_eq!(loaded.data.series(), [xs(ROWS)], "{contents}");
    assert_eq!(next_stamp(&loaded), next, "{contents}");
    loaded
}

fn warns(loaded: &Loaded, of: &str) -> bool {
    loaded.warnings.iter().any(|warning| warning.contains(of))
}

#[test]
fn a_time_is_found_in_any_column_and_counters_are_left_out() {
    assert_series(&table("x,Time_s\n", |row| format!("{{x}},{}", 0.5 * row as f64)), "12");
    assert_series(&table("x,clock\n", |row| format!("{{x}},{}", 0.5 * row as f64)), "12");
    let stepped = assert_series(
        &table("step,time,x\n", |row| format!("{},{},{{x}}", 10 * row, 0.5 * row as f64)),
        "12",
    );
    assert!(warns(&stepped, "counter: `step`"));
    let noted = assert_series(
        &table("site,t,x,remark\n", |row| format!("Oslo,{row},{{x}},\"two\nlines, {row}\"")),
        "24",
    );
    assert!(warns(&noted, "text: `site`, `remark`"));
}

#[test]
fn a_phase_and_a_rising_measurement_stay_variables() {
    let phase = table("phase,x,growth\n", |row| format!("{},{{x}},{}", 0.5 * (row % 12) as f64, row * row));
    assert_eq!((read(&phase).data.frame_len(), read(&phase).data.count()), (3, 1));
    let hourly = table("date,hour,x\n", |row| format!("2021-01-01 {row:02}:00,{row},{{x}}"));
    assert_eq!(read(&hourly).data.layout().variables, ["x"]);
    assert_eq!(
        read_with(hourly, json!({ "keep": ["hour"] })).unwrap().data.layout().variables,
        ["hour", "x"]
    );
}

#[test]
fn a_repeated_or_misplaced_time_is_named() {
    let times =
        |time: fn(usize) -> usize| refusal(&table("seconds,x\n", |row| format!("{},{{x}}", time(row))));
    assert!(
        times(|row| if row == 10 { 9 } else { row })
            .contains("`seconds`: time does not always increase: 9 is repeated")
    );
    assert!(refusal("t,x\n1,5\n2,3\n4,1\n3,2\n5,4\n").contains("3 follows 4"));
}

#[test]
fn months_are_read_in_their_usual_forms() {
    const NAMES: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let forms: [(&str, fn(usize, usize) -> String); 10] = [
        ("YR MON x\n", |year, month| format!("{year} {month:2} {{x}}")),
        ("month,year,x\n", |year, month| format!("{},{year},{{x}}", NAMES[month - 1])),
        ("", |year, month| format!("{year};{month};{:.3};{{x}}", year as f64 + (month as f64 - 0.5) / 12.0)),
        ("date,x\n", |year, month| format!("{year}{month:02},{{x}}")),
        ("", |year, month| format!("{year}{month:02}01 {{x}}")),
        ("when,x\n", |year, month| format!("{}-{},{{x}}", NAMES[month - 1], year % 100)),
        ("when,x\n", |year, month| format!("{year}M{month:02},{{x}}")),
        ("when,x\n", |year, month| format!("\"{} 1, {year}\",{{x}}", NAMES[month - 1])),
        ("when,x\n", |year, month| format!("01/{month:02}/{year},{{x}}")),
        ("when,x\n", |year, month| format!("{month}/1/{year},{{x}}")),
    ];
    for (header, line) in forms {
        let loaded = assert_series(&table(header, |row| line(1998 + row / 12, 1 + row % 12)), "2000-01-01");
        assert_eq!(loaded.arrangement.clock.unwrap().months(), Some(1));
    }
    assert_series(
        &table("quarter,x\n", |row| format!("{}Q{},{{x}}", 1994 + row / 4, 1 + row % 4)),
        "2000-01-01",
    );
}

#[test]
fn years_by_months_are_one_series_without_the_lines_around_them() {
    let year = |year: usize, delimiter: &str| {
        let value =
            |month: usize| if 12 * year + month < 32 { x(12 * year + month) } else { -99.9 }.to_string();
        format!("{}{delimiter}{}\n", 1981 + year, Vec::from_iter((0..12).map(value)).join(delimiter))
    };
    let years = |delimiter| String::from_iter((0..3).map(|index| year(index, delimiter)));
    let headed = format!("Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n{}", years(","));
    let framed = format!("  1981  1983\n{}  -99.9\n  an index\n", years("  "));
    for loaded in [read(&headed), read(&framed)] {
        assert_eq!((loaded.data.series(), &*next_stamp(&loaded)), (&[xs(32)][..], "1983-09-01"));
    }
    assert_eq!(read_with(framed, json!({ "time": "0" })).unwrap().data.frame_len(), 12);
}

#[test]
fn days_and_hours_are_read_in_their_usual_forms() {
    for (header, line) in [
        ("Date,Time,x\n", (|row| format!("2021-01-01,{row:02}:00,{{x}}")) as fn(usize) -> String),
        ("", |row| format!("2021-01-01 {row:02}:00:00 {{x}}")),
        ("#YY MM DD hh mm x\n", |row| format!("2021 01 01 {row:02} 00 {{x}}")),
        ("", |row| format!("2021,1,1,{row},{{x}}")),
        ("date,hour,x\n", |row| format!("1-Jan-2021,{row},{{x}}")),
        ("stamp,x\n", |row| {
            format!("1/1/2021 {}:00 {},{{x}}", (row + 11) % 12 + 1, if row < 12 { "AM" } else { "PM" })
        }),
        ("stamp,x\n", |row| format!("20210101{row:02},{{x}}")),
    ] {
        assert_series(&table(header, line), "2021-01-02 00:00:00");
    }
    assert_series(&table("Date,x\n", |row| format!("01/{:02}/2021,{{x}}", row + 1)), "2021-01-25");
    assert_series(&table("Datum;x\n", |row| format!("{:02}.01.2021;{{x}}", row + 1)), "2021-01-25");
    assert_series(&table("Date,Time,x\n", |row| format!("44197,{row:02}:00,{{x}}")), "44198");
    let open = table("Date,Time,x\n", |row| format!("01/02/2021,{row:02}:00,{{x}}"));
    assert!(refusal(&open).contains("option `date_format"));
    // The clock passes midnight.
    assert_series(&table("clock,x\n", |row| format!("{:02}:00:00,{{x}}", (row + 12) % 24)), "129600");
}

#[test]
fn an_order_of_day_and_month_that_the_dates_leave_open_is_asked_for() {
    let open = "date,x\n01/02/2024,1\n02/02/2024,5\n03/02/2024,2\n";
    assert!(refusal(open).contains("option `date_format = %m/%d/%Y`"));
    for (format, next) in [("%d/%m/%Y", "2024-02-04"), ("%m/%d/%Y", "2024-04-02")] {
        assert_eq!(next_stamp(&read_with(open, json!({ "date_format": format })).unwrap()), next);
    }
}

#[test]
fn stamps_finer_than_a_millisecond_keep_their_step() {
    let stamps = |nanoseconds: usize| {
        table("timestamp,x\n", |row| format!("2021-01-01 10:00:00.{:09},{{x}}", row * nanoseconds))
    };
    let loaded = assert_series(&stamps(100_000), "2021-01-01 10:00:00.002400");
    assert!((loaded.data.dt.unwrap() * 86_400.0 / 1e-4 - 1.0).abs() < 1e-9);
    assert_eq!(read(&stamps(20)).data.dt, Some(2e-8));
}

#[test]
fn working_days_are_one_series_across_weekends_and_holidays() {
    // The 1st of March 2021 was a Monday.
    let days = |holiday: usize| Vec::from_iter((1..=31).filter(|day| (day - 1) % 7 < 5 && *day != holiday));
    for days in [days(0), days(17)] {
        let rows = days[..20].iter().enumerate().map(|(row, day)| format!("2021-03-{day:02},{}\n", x(row)));
        let loaded = read(&format!("date,x\n{}", String::from_iter(rows)));
        assert_eq!(loaded.data.series(), [xs(20)]);
        assert_eq!(next_stamp(&loaded), format!("2021-03-{}", days[20]));
    }
}

#[test]
fn newest_first_is_reversed_even_with_a_given_step() {
    let rows = (0..ROWS).rev().map(|row| format!("2020-01-{:02},{}\n", row + 1, x(row)));
    let contents = format!("date,x\n{}", String::from_iter(rows));
    assert!(warns(&assert_series(&contents, "2020-01-25"), "reversed"));
    assert_eq!(read_with(contents, json!({ "dt": 1.0 })).unwrap().data.series(), [xs(ROWS)]);
}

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
fn quarters_weeks_durations_and_a_markets_days_are_times() {
    assert_series(
        &table("year,quarter,x\n", |row| format!("{},{},{{x}}", 1994 + row / 4, 1 + row % 4)),
        "2000-01-01",
    );
    assert_series(
        &table("Year,Period,x\n", |row| format!("{},M{:02},{{x}}", 1998 + row / 12, 1 + row % 12)),
        "2000-01-01",
    );
    // The first week of 2024 began on the first of January.
    assert_series(&table("YEAR,WEEK,x\n", |row| format!("2024,{},{{x}}", 1 + row)), "2024-06-17");
    assert_series(
        &table(",x\n", |row| format!("{} days {:02}:00:00,{{x}}", row / 4, 6 * (row % 4))),
        "518400",
    );
    let tokyo = |row: usize| format!("2021-03-{:02} 00:00:00+09:00,{}\n", 1 + row / 5 * 7 + row % 5, x(row));
    assert_eq!(
        next_stamp(&read(&format!("Date,x\n{}", String::from_iter((0..20).map(tokyo))))),
        "2021-03-29"
    );
    let decimal_year =
        |row: usize| format!("2020;1;{};{:.3};{{x}}", 1 + row, 2020.0 + (row as f64 + 0.5) / 366.0);
    assert_series(&table("", decimal_year), "2020-01-25");
}

#[test]
fn the_day_of_a_yearly_event_is_a_measurement() {
    let bloom = read(&table("year,day,x\n", |row| format!("{},{},{{x}}", 1750 + row, 100 + row * 7 % 11)));
    assert_eq!(
        (bloom.data.dt, &bloom.data.layout().variables[..]),
        (Some(1.0), &["day", "x"].map(String::from)[..])
    );
}

#[test]
fn months_of_a_calendar_without_leap_years_go_on_by_that_calendar() {
    const FIRSTS: [usize; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let loaded = assert_series(
        &table("time,x\n", |row| format!("{},{{x}}", 365 * (row / 12) + FIRSTS[row % 12])),
        "730",
    );
    assert_eq!(loaded.continuation().clock.unwrap().at(0, 2, loaded.data.dt.unwrap()), 789.0);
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
