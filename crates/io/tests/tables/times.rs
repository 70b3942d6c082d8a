//! The time of a table.

use super::*;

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
    type Line = fn(usize, usize) -> String;
    let forms: [(&str, Line); 10] = [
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
