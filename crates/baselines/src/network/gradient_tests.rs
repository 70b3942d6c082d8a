//! Every parameter's gradient, from the fused kernels and from the plain operations, against finite
//! differences of the loss in `f64`.

use pfnn_core::{Axis, JacobianForm, JacobianTable, Layout};
use pfnn_nn::{ModuleFit, gradient_errors};

use super::*;
use crate::ResNet;

fn check(architecture: impl Architecture, grid: Vec<Axis>) {
    let layout = Layout::unnamed(grid, 2);
    let data =
        Trajectories::new(layout.clone(), vec![Seed(0).random().normals(4 * layout.frame_len())], Some(0.1))
            .unwrap();
    let (architecture, info) = (architecture.resolved(&data), ModelInfo::of(&data));
    let matrices = Seed(3).random().normals(4 * layout.frame_len().pow(2));
    let table = JacobianTable::new(&data, matrices).unwrap();
    let context = Context { jacobian: Some(&table), ..Context::quiet(Seed(4)) };
    let mut sides = [Backend::cpu(), Backend::reference(), Backend::plain()].map(|backend| {
        let mut random = Seed(1).random();
        let built = architecture.build(&info, &backend, &mut random).unwrap();
        let Task { objective, embedding, .. } = architecture.task(&built, &info, &data, &context).unwrap();
        let mut draw =
            |rows: usize, cols: usize| backend.tensor(random.normals(rows * cols), (rows, cols)).unwrap();
        for (_, var) in objective.parameters().named() {
            var.set(&(var.as_tensor() + draw(var.dims()[0], var.dims()[1]) * 0.1).unwrap()).unwrap();
        }
        // Enough rows for several shards and chunks.
        let rows = 600usize.next_multiple_of(embedding.sites().count());
        (
            objective,
            Batch { phase: 0, windows: (0..2).map(|_| draw(rows, embedding.window_width())).collect() },
        )
    });
    let loss = |(objective, batch): &mut (Box<dyn Objective>, Batch)| {
        Term::total(&objective.terms(batch, &mut Seed(2).random())?)
    };
    let reference = sides[1].0.parameters().clone();
    for side in 0..sides.len() {
        let value = loss(&mut sides[side]).unwrap();
        let gradients = sides[side].0.parameters().gradients(&value).unwrap();
        assert!(gradients.iter().all(Option::is_some));
        for (name, error) in gradient_errors(&reference, &gradients, || loss(&mut sides[1])).unwrap() {
            assert!(error < 2e-3, "{name} on {:?}, side {side}: {error}", layout.shape());
        }
    }
}

fn grids() -> [Vec<Axis>; 3] {
    [vec![], vec![Axis::new(10, true)], vec![Axis::new(6, false), Axis::new(5, true)]]
}

#[test]
fn lstm() {
    grids()
        .into_iter()
        .for_each(|grid| check(Lstm { width: Some(5), delays: 2, unroll: 3, ..Lstm::default() }, grid));
}

#[test]
fn fno_and_mno() {
    let operator = Fno { width: Some(5), layers: Some(2), delays: 2, ..Fno::default() };
    for grid in grids() {
        check(operator.clone(), grid.clone());
        check(Mno { operator: operator.clone(), dissipativity_weight: 0.5, ..Mno::default() }, grid);
    }
}

#[test]
fn neural_ode_with_either_jacobian() {
    for jacobian_form in [JacobianForm::Field, JacobianForm::Flow] {
        let settings = NeuralOde { width: 5, substeps: 2, jacobian_form, ..NeuralOde::with_jacobian() };
        grids().into_iter().take(2).for_each(|grid| check(settings.clone(), grid));
    }
}

#[test]
fn resnet_on_every_path() {
    let mut settings = ModuleFit::new(ResNet { width: Some(5), blocks: Some(2), ..ResNet::default() });
    settings.delays = 2;
    let patched = vec![Axis::new(8, false), Axis::new(10, true)];
    for layout in grids().into_iter().chain([patched]).map(|grid| Layout::unnamed(grid, 2)) {
        for backend in [Backend::cpu(), Backend::plain(), Backend::reference()] {
            let errors = settings.gradient_errors(&layout, &backend).unwrap();
            assert!(errors.len() >= 6);
            for (name, error) in errors {
                assert!(error < 2e-3, "{name} on {:?}, {}: {error}", layout.shape(), backend.name());
            }
        }
    }
}
