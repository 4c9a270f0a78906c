//! The functions of `math` that take more than a few instructions.

builtins! {
    /// `E` to the power `x`.
    /// @example math.exp(0) ==> 1.0
    fn math::exp(x: f64) -> f64 {
        x.exp()
    }

    /// `exp(x) - 1`, which stays precise near zero.
    /// @example math.expm1(1e-20) ==> 1.0E-20
    fn math::expm1(x: f64) -> f64 {
        x.exp_m1()
    }

    /// The natural logarithm.
    /// @example math.log(math.E) ==> 1.0
    fn math::log(x: f64) -> f64 {
        x.ln()
    }

    /// The logarithm to base 10.
    /// @example math.log10(1000) ==> 3.0
    fn math::log10(x: f64) -> f64 {
        x.log10()
    }

    /// `log(1 + x)`, which stays precise near zero.
    /// @example math.log1p(1e-20) ==> 1.0E-20
    fn math::log1p(x: f64) -> f64 {
        x.ln_1p()
    }

    /// `x` to the power `y`.
    /// @example math.pow(2, 10) ==> 1024.0
    fn math::pow(x: f64, y: f64) -> f64 {
        // Squares are by far the most common, and the product is exact to the last bit.
        if y == 2.0 {
            return x * x;
        }
        // C gives 1 for these, and Java gives NaN.
        if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { x.powf(y) }
    }

    /// The cube root.
    /// @example math.cbrt(-27) ==> -3.0
    fn math::cbrt(x: f64) -> f64 {
        x.cbrt()
    }

    /// `sqrt(x * x + y * y)`, with no overflow on the way.
    /// @example math.hypot(3, 4) ==> 5.0
    fn math::hypot(x: f64, y: f64) -> f64 {
        x.hypot(y)
    }

    /// The nearest whole number, or of two the even one.
    /// @example (math.rint(2.5), math.rint(3.5)) ==> (2.0,4.0)
    fn math::rint(x: f64) -> f64 {
        x.round_ties_even()
    }

    /// The first number with the sign of the second.
    /// @example math.copy_sign(3, -0.5) ==> -3.0
    fn math::copy_sign(magnitude: f64, sign: f64) -> f64 {
        magnitude.copysign(sign)
    }

    /// The sine of an angle in radians.
    /// @example math.sin(math.Pi / 2) ==> 1.0
    fn math::sin(x: f64) -> f64 {
        x.sin()
    }

    /// The cosine of an angle in radians.
    /// @example math.cos(math.Pi) ==> -1.0
    fn math::cos(x: f64) -> f64 {
        x.cos()
    }

    /// The tangent of an angle in radians.
    /// @example f"${math.tan(1)}%.4f" ==> 1.5574
    fn math::tan(x: f64) -> f64 {
        x.tan()
    }

    /// The angle, in radians, whose sine is `x`.
    /// @example math.asin(1) ==> 1.5707963267948966
    fn math::asin(x: f64) -> f64 {
        x.asin()
    }

    /// The angle, in radians, whose cosine is `x`.
    /// @example math.acos(-1) ==> 3.141592653589793
    fn math::acos(x: f64) -> f64 {
        x.acos()
    }

    /// The angle, in radians, whose tangent is `x`.
    /// @example math.atan(1) ==> 0.7853981633974483
    fn math::atan(x: f64) -> f64 {
        x.atan()
    }

    /// The angle, in radians, of the point `(x, y)`.
    /// @example math.atan2(1, 0) ==> 1.5707963267948966
    fn math::atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    /// The hyperbolic sine.
    /// @example f"${math.sinh(1)}%.4f" ==> 1.1752
    fn math::sinh(x: f64) -> f64 {
        x.sinh()
    }

    /// The hyperbolic cosine.
    /// @example f"${math.cosh(1)}%.4f" ==> 1.5431
    fn math::cosh(x: f64) -> f64 {
        x.cosh()
    }

    /// The hyperbolic tangent.
    /// @example f"${math.tanh(1)}%.4f" ==> 0.7616
    fn math::tanh(x: f64) -> f64 {
        x.tanh()
    }
}
