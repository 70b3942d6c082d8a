//! Every subcommand, flag and value of a release is still accepted.
//!
//! The fixture has a line for each subcommand, with a word for each thing that it takes:
//!
//! | Word | Meaning |
//! | --- | --- |
//! | `--json`, `-h` | A flag without a value |
//! | `--out=FILE` | A flag, and the name of its value |
//! | `1=SHELL` | The first positional argument, and its name |
//! | `1:bash` | One of the values that a flag or a positional argument lists |

use std::collections::{BTreeMap, BTreeSet};

use clap::{Arg, Command, CommandFactory};

const RELEASED: &str = include_str!("fixtures/released-flags.txt");

/// The ways to give an argument. Aliases count, so a flag may be renamed if its old name stays as one.
fn spellings(argument: &Arg) -> Vec<String> {
    let longs = argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
    let shorts = argument.get_short().into_iter().chain(argument.get_all_short_aliases().unwrap_or_default());
    let mut spellings: Vec<_> = longs.map(|long| format!("--{long}")).collect();
    spellings.extend(shorts.map(|short| format!("-{short}")));
    spellings.extend(argument.get_index().map(|position| position.to_string()));
    spellings
}

/// An argument as the fixture writes it.
fn words(argument: &Arg) -> Vec<String> {
    if !argument.get_action().takes_values() {
        return spellings(argument);
    }
    let mut words = Vec::new();
    for spelling in spellings(argument) {
        for name in argument.get_value_names().unwrap_or_default() {
            words.push(format!("{spelling}={name}"));
        }
        for value in argument.get_possible_values() {
            words.extend(value.get_name_and_aliases().map(|name| format!("{spelling}:{name}")));
        }
    }
    words
}

/// The words of `pfnn` and of each subcommand.
fn accepted() -> BTreeMap<String, BTreeSet<String>> {
    let mut pfnn = pfnn_cli::Cli::command();
    // This numbers the positional arguments, and adds `--help` and the global flags to each subcommand.
    pfnn.build();
    let all_words = |command: &Command| command.get_arguments().flat_map(words).collect();
    let mut accepted = BTreeMap::from([("pfnn".to_string(), all_words(&pfnn))]);
    for subcommand in pfnn.get_subcommands() {
        for name in subcommand.get_all_aliases().chain([subcommand.get_name()]) {
            accepted.insert(format!("pfnn {name}"), all_words(subcommand));
        }
    }
    accepted
}

#[test]
fn every_released_subcommand_flag_and_value_is_still_accepted() {
    let accepted = accepted();
    let mut missing = Vec::new();
    for line in RELEASED.lines().filter(|line| !line.starts_with('#')) {
        let (command, released_words) = line.split_once(':').expect("a line starts with `pfnn ...:`");
        let Some(words) = accepted.get(command) else {
            missing.push(command.to_string());
            continue;
        };
        let lost = released_words.split_whitespace().filter(|word| !words.contains(*word));
        missing.extend(lost.map(|word| format!("{command} {word}")));
    }
    assert!(missing.is_empty(), "no longer accepted: {missing:#?}");
}

#[test]
#[ignore = "prints the fixture's lines for a new release"]
fn print_flags() {
    for (command, words) in accepted() {
        let line = format!("{command}: {}", Vec::from_iter(words).join(" "));
        println!("{}", line.trim_end());
    }
}
