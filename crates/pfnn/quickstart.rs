fn main() -> pfnn::Result<()> {
    let data = pfnn::read_columns("data/convection.csv", &["flow"])?;
    let (past, future) = data.split(0.2)?;
    pfnn::train(&past, "esn")?.save("flow.safetensors")?;

    let model = pfnn::load("flow.safetensors")?;
    model.forecast(&past, 40)?.write("next.csv")?;
    println!("{}", model.evaluate(&future)?);
    Ok(())
}
