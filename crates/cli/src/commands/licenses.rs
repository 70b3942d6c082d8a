use crate::environment::Environment;

/// Print pfnn's licence, and the notice of the font that it embeds
#[derive(clap::Args)]
#[command(after_help = "Example: pfnn licenses")]
pub struct Licenses {}

impl Licenses {
    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let license = env!("CARGO_PKG_LICENSE");
        let font = pfnn_report::FONT_NOTICE;
        environment.console.result(
            format!(
                "pfnn is licensed under {license}. Its figures use DejaVu Sans, under this notice.\n\n{font}"
            ),
            serde_json::json!({ "license": license, "font": font }),
        )
    }
}
