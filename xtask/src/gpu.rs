use std::process::{Command, ExitCode};

/// The cargo feature that `flags` need and this build lacks.
fn missing_feature(flags: &[String]) -> Option<&'static str> {
    let words: Vec<_> = flags.iter().flat_map(|flag| flag.splitn(2, '=')).collect();
    let device = words.windows(2).rfind(|pair| pair[0] == "--device")?[1];
    let features = [("cuda", cfg!(feature = "cuda")), ("metal", cfg!(feature = "metal"))];
    features
        .into_iter()
        .find(|&(name, built)| !built && device.split(':').next() == Some(name))
        .map(|(name, _)| name)
}

/// If `flags` ask for a GPU that is not built in, runs the task again through cargo with that feature.
pub fn rerun_if_needed(flags: &[String]) -> anyhow::Result<Option<ExitCode>> {
    let Some(feature) = missing_feature(flags) else { return Ok(None) };
    // Otherwise the cause would drown in a long build's errors.
    let missing = match feature {
        "cuda" if Command::new("nvcc").arg("--version").output().is_err() => {
            Some("the CUDA toolkit, and `nvcc` is not on the PATH")
        }
        "metal" if !cfg!(target_os = "macos") => Some("macOS"),
        _ => None,
    };
    if let Some(missing) = missing {
        eprintln!("error: `--device {feature}` needs {missing}");
        return Ok(Some(ExitCode::FAILURE));
    }
    let rebuild = ["run", "--release", "--package", "xtask", "--features", feature, "--"];
    let status = Command::new(env!("CARGO")).args(rebuild).args(flags).status()?;
    Ok(Some(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_gpu_that_is_not_built_in_needs_a_rebuild() {
        let missing =
            |line: &str| super::missing_feature(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(missing("--seeds 3 --device cuda:1").is_some(), !cfg!(feature = "cuda"));
        assert_eq!(missing("--device=metal").is_some(), !cfg!(feature = "metal"));
        assert_eq!([missing("--device cpu"), missing("--out cuda")], [None; 2]);
    }
}
