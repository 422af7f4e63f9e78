//! Gauss-Legendre quadrature from 0 to 1. With n points it is exact for polynomials below degree 2n.

/// Newton's method has converged long before so many steps.
const STEPS: usize = 8;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Point {
    pub place: f64,
    pub weight: f64,
}

/// The value and the slope of the Legendre polynomial of this degree.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let mut before = 1.0;
    let mut value = x;
    for n in (2..=degree).map(|n| n as f64) {
        let next = ((2.0 * n - 1.0) * x * value - (n - 1.0) * before) / n;
        before = value;
        value = next;
    }
    (value, degree as f64 * (x * value - before) / (x * x - 1.0))
}

/// The cosine of an angle up to π, by its series. A library's may differ between machines.
fn cosine(angle: f64) -> f64 {
    (1..=16).rfold(1.0, |rest, n| 1.0 - rest * angle * angle / f64::from(2 * n * (2 * n - 1)))
}

pub fn points(count: usize) -> Vec<Point> {
    let point = |number: usize| {
        let mut root = cosine(std::f64::consts::PI * (number as f64 + 0.75) / (count as f64 + 0.5));
        for _ in 0..STEPS {
            let (value, slope) = legendre(count, root);
            root -= value / slope;
        }
        let (_, slope) = legendre(count, root);
        Point { place: (1.0 - root) / 2.0, weight: 1.0 / ((1.0 - root * root) * slope * slope) }
    };
    (0..count).map(point).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn powers_are_integrated_exactly() {
        for count in [1, 2, 3, 7, 40, 300] {
            let points = super::points(count);
            for power in 0..2 * count as i32 {
                let sum: f64 = points.iter().map(|one| one.weight * one.place.powi(power)).sum();
                assert!((sum * f64::from(power + 1) - 1.0).abs() < 1e-11, "{count} {power}");
            }
        }
    }
}
