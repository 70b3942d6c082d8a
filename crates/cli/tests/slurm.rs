//! What `reproduce --slurm` asks of Slurm, with shell scripts in the place of `sbatch` and `scancel`.
#![cfg(unix)]

mod common;

use std::os::unix::fs::PermissionsExt;

use common::Session;

const RUN: &str = "reproduce --profile smoke --systems lorenz63 --models pfnn-plus,dmd --out run";

/// The status and the errors of `flags`, and each call that Slurm got. It refuses a job whose call holds `refused`.
fn submit(flags: &str, refused: &str) -> (i32, String, Vec<String>) {
    let session = Session::new();
    let calls = session.path("calls").display().to_string();
    let script = format!(
        "#!/bin/sh\necho \"${{0##*/}} $*\" >> '{calls}'\ncase \"$*\" in *{refused}*) echo no >&2; exit 1;; esac\n\
         echo 10$(grep -c . '{calls}')\n"
    );
    std::fs::write(session.path("calls"), "").unwrap();
    for program in ["sbatch", "scancel"] {
        std::fs::write(session.path(program), &script).unwrap();
        std::fs::set_permissions(session.path(program), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", session.path("").display(), std::env::var("PATH").unwrap());
    let output = session.command(&format!("{RUN} --slurm {flags}")).env("PATH", path).output().unwrap();
    let calls = session.text("calls").lines().map(String::from).collect();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), calls)
}

// One test, since a script that one thread is still writing cannot be run by another.
#[test]
fn jobs_are_checked_throttled_and_never_left_behind() {
    let mut devices = vec![("cdua", "unknown device `cdua`")];
    devices.extend((!cfg!(feature = "cuda")).then_some(("cuda", "--features cuda")));
    for (device, cause) in devices {
        let (status, errors, calls) = submit(&format!("--gpus 1 --device {device}"), "nothing");
        assert!(status != 0 && errors.contains(cause) && calls.is_empty(), "{errors} {calls:?}");
    }

    let holding = |calls: &[String], text: &str| Vec::from_iter(calls.iter().map(|call| call.contains(text)));
    let (status, errors, calls) = submit("--sbatch=--array=1-3%2 --sbatch=--account=lab", "nothing");
    assert_eq!(status, 0, "{errors}");
    assert_eq!(holding(&calls, "%2"), [false, true, false]);
    assert_eq!(holding(&calls, "--account=lab"), [true, true, true]);
    let (_, _, calls) = submit("--max-running 2 --sbatch-cells=--mem=9G", "nothing");
    assert_eq!(holding(&calls, "--array=1-3%2 --mem=9G"), [false, true, false]);
    assert_eq!(holding(&calls, "afterany:102"), [false, false, true]);

    // Only the array with GPUs runs the build that is made for them, so this one needs no CUDA.
    let (status, errors, calls) = submit("--gpus 1 --device cuda --gpu-program /bin/true", "nothing");
    assert_eq!(status, 0, "{errors}");
    assert_eq!(holding(&calls, "/bin/true reproduce"), [false, true, false, false]);
    let (status, errors, calls) = submit("--gpus 1 --device cuda --gpu-program missing", "nothing");
    assert!(status != 0 && errors.contains("missing") && calls.is_empty(), "{errors}");

    let (status, errors, calls) = submit("", "--array");
    assert!(
        status == 1 && errors.contains("refused the cells job: no") && errors.contains("(101)"),
        "{errors}"
    );
    assert_eq!(calls.last().unwrap(), "scancel 101");

    // The two kinds of array together run every cell.
    let session = Session::new();
    assert_eq!(session.json(&format!("{RUN} --shard 1/1 --cells cpu"))["cells"], 4);
    assert_eq!(session.json(&format!("{RUN} --shard 1/1 --cells device"))["cells"], 1);
    session.json(&format!("{RUN} --merge"));
}
