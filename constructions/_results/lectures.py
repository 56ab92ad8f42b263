"""Schmidt-Hieber's lectures."""

from functools import partial

from constructions._sources import LECTURES
from verify import result

_result = partial(result, source=LECTURES)

SHAPES = _result(
    "Layers and their parameters",
    "A network alternates weight matrices with shifted activations. A shallow one with `m` units "
    "and `d` inputs has `m*(d + 2)` parameters.",
    whose="authors",
)
COVARIANCE = _result(
    "The covariance of a random shallow network",
    "With independent weights, and outer ones of mean 0 and variance `1/m`, the covariance at "
    "two points is the mean product of one unit's values there.",
    whose="authors",
    gap="Only the ReLU with one input is checked, under one finite law of the weights.",
)
GAUSSIAN_LIMIT = _result(
    "Gaussian limits of wide networks",
    "A wide network with random weights is near a Gaussian process.",
)
RIDGE_REDUCTION = _result(
    "Reduction to ridge functions",
    "Universal approximation in one dimension carries over to any, since sums of ridge functions "
    "are dense.",
)
UNIVERSAL = _result(
    "Universal approximation by smooth activations",
    "With a smooth activation that is no polynomial, finite differences of `k + 1` units tend to "
    "`x^k`, and so shallow networks approach every continuous function of one variable. A "
    "polynomial activation fails.",
    whose="authors",
    note="The lectures state a limit. The activations, the steps `h` and the error bounds are "
    "ours.",
)
FOURIER = _result(
    "Fourier inversion as a network",
    "A function is a mixture of cosines, and a discrete mixture is a shallow network with the "
    "activation cos.",
)
SHALLOW_RATES = _result(
    "The rates of Mhaskar and Petrushev",
    "With `m` units, functions of smoothness `beta` are approximated at the rate `m^(-beta/d)`.",
)
BARRON = _result(
    "Barron's theorem",
    "Some network of `m` sigmoidal units is within `2*C_f/((2*pi)^d*sqrt(m))` of f - f(0), where "
    "`C_f` is the first moment of the modulus of the Fourier transform of f.",
    whose="ours",
    note="The lectures give no network and name no norm. One line of the transcription lacks the "
    "modulus, which the next slide has. They only name Maurey's theorem; the identity "
    "behind it is in our own form.",
)
CANDES = _result(
    "The rate of truncated Fourier series",
    "On Barron's class, Fourier series attain the rate `m^(-1/2 - 1/d)`.",
)
ORACLE = _result(
    "The oracle inequality",
    "The risk of the empirical minimiser is at most a constant times the best approximation "
    "error, plus the logarithm of the number of candidates over `n`.",
)
BARRON_RISK = _result(
    "Barron's risk bound",
    "The risk is of the order `1/m + m*log(n)/n`, which `m = sqrt(n/log(n))` brings to the order "
    "`sqrt(log(n)/n)`.",
)
BOX = _result(
    "The indicator of a cube",
    "Two layers of threshold units compute the indicator of a cube. Whether one layer can "
    "localize for `d > 1` is left as a question.",
    whose="authors",
)
STEP = _result(
    "Ramps and sigmoids as steps",
    "For large `alpha`, both `sigmoid(alpha*x)` and `relu(alpha*x) - relu(alpha*x - 1)` are "
    "approximately the unit step.",
    whose="authors",
    note="The lectures name no norm. The norms and the errors are ours.",
)
SQUARES = _result(
    "Powers by repeated squaring",
    "A second difference of the activation tends to `x^2`, so that `k` layers with of the order "
    "of `k` units approach `x^(2^k)`.",
    whose="authors",
    note="The lectures state a limit. The activations, the steps `h` and the errors are ours.",
)
KOLMOGOROV = _result(
    "The theorems of Kolmogorov-Arnold and Braun",
    "Every continuous function on the cube is a sum of `2*d + 1` functions of sums of functions "
    "of one variable. One inner and one outer function suffice, arranged as a network with two "
    "hidden layers.",
)
KURKOVA = _result(
    "Kurkova's rate",
    "With `m^(4 + d)` parameters, that representation approximates a Hölder function to within "
    "`m^-beta`.",
)
INTERLEAVING = _result(
    "A representation by interleaved digits",
    "Interleaving the binary digits of the coordinates is an additive map Psi, and every f is "
    "g(Psi) for some g of one variable.",
    whose="authors",
)
OUTER_FUNCTION = _result(
    "The smoothness of the outer function",
    "If f is Hölder with exponent `beta` and constant `Q`, then g is so with exponent "
    "`beta*log(2)/(d*log(3))` and constant `2^beta*Q`. If f is constant on dyadic cubes, g can "
    "be taken Lipschitz.",
    whose="authors",
    gap="Only points with a given number of digits are compared.",
)
TRUNCATED_DIGITS = _result(
    "Truncating the inner function",
    "Keeping `K` digits of each coordinate changes the representation by at most `Q*2^(-beta*(K "
    "- 4))`.",
    whose="authors",
    gap="The error of the coordinates is checked. The step from there to a Hölder function is not.",
)
BIT_EXTRACTION = _result(
    "Bit extraction",
    "`K` layers of three linear or threshold units compute the truncated inner function, and a "
    "ReLU network approximates it well.",
    whose="ours",
    note="The transcription has no weights. Our ReLU version takes four units a layer, where the "
    "lectures keep the architecture.",
)
DIGIT_NETWORK = _result(
    "Approximation through the digits",
    "Some ReLU network with `K + 3` hidden layers and of the order of `2^(K*d)` parameters has "
    "an error of the order `2^(-beta*K)`.",
    whose="ours",
    note="The lectures name no norm. Our network has that error in the mean, but not uniformly, "
    "which says nothing about other networks.",
    gap="Only particular Lipschitz functions are checked.",
)
SKIP = _result(
    "Skip connections",
    "Since `relu(relu(u)) = relu(u)`, a ReLU network can hand a signal on unchanged.",
    whose="authors",
)
PIECES = _result(
    "The number of linear pieces",
    "An outer ReLU adds pieces in proportion to the zero crossings of its argument. With one "
    "input and `L` hidden layers there are at most `(3/2)^L` times the product of the `p_j + 1` "
    "pieces.",
    whose="ours",
    gap="The bound is about every network. Only particular ones are counted.",
)
MAXIMUM = _result(
    "The depth of the maximum",
    "`k + 1` hidden layers compute the largest of 0 and `2^k` numbers. It is conjectured that "
    "fewer do not.",
    whose="ours",
    note="The lectures pose a problem and give no network. The one with fewer layers rests on an "
    "identity of Bakaev, Brunck, Hertrich, Stade and Yehudayoff, which we have at second "
    "hand and prove here.",
)
SAWTOOTH = _result(
    "The sawtooth",
    "Two units compute the tooth `min(2*x, 2 - 2*x)`, and its `k`-fold composite oscillates fast.",
    whose="authors",
)
PARABOLA = _result(
    "The parabola as a sum of teeth",
    "The sum of `m` ever finer teeth is within `2^-m` of `x*(1 - x)`. It is a network of `m` "
    "layers, with bounded parameters whose number is of the order `m`.",
    whose="authors",
    note="The teeth are the lectures'. Their layout in three units a layer is ours.",
)
SHALLOW_PARABOLA = _result(
    "One layer needs exponentially many units",
    "A shallow ReLU network needs of the order of `2^(m/2)` parameters to come within `2^-m` of "
    "`x*(1 - x)`.",
    whose="ours",
    gap="The lower bound is about every shallow network. Only the arithmetic in its proof is "
    "checked.",
)
MULT = _result(
    "The multiplication network",
    "Some network Mult_m with `m + 4` hidden layers of width 6 and parameters in [-1, 1] is "
    "within `2^-m` of `x*y` on the unit square.",
    whose="ours",
    note="The lectures sketch a polarization with `(x + y)/2` and `(x - y)/2`. Our weights use a "
    "shifted form, in which neither argument is negative.",
)
HATS = _result(
    "A partition of unity by hats",
    "The products of hats around the points of a grid add up to 1 on the unit cube.",
    whose="authors",
)
TAYLOR = _result(
    "Local Taylor polynomials",
    "Near each grid point, a smooth function is approximated by its Taylor polynomial, which a "
    "deep ReLU network can approximately compute.",
    whose="ours",
    note="The lectures give neither a bound nor a network for this. Products, monomials and hats "
    "are built here from Mult_m.",
)
HOLDER = _result(
    "Approximation of Hölder functions",
    "For a function of smoothness `beta` in `r` variables, there is an approximating ReLU "
    "network whose depth, width and number of non-zero parameters are of the orders `m`, `N` and "
    "`N*m`.",
    whose="ours",
    note="The transcription has lost the error bound. The bound that is proved is ours, and the "
    "constants that it is compared with are recalled.",
)
COMPOSITIONS = _result(
    "Compositions of functions of few variables",
    "The regression function is a composition whose components each depend on `t_i` variables. "
    "An example with three inputs has `t_0 = 1` and `t_1 = 2`.",
)
RATE = _result(
    "The rate of sparse deep networks",
    "Up to logarithms and the training error, the risk is the largest of the `n^(-2*b_i/(2*b_i + "
    "t_i))`, where `b_i` is the effective smoothness of layer `i`. For additive models it is "
    "free of the dimension.",
    whose="authors",
)
ENTROPY = _result(
    "The covering entropy",
    "The entropy of the networks with `s` non-zero parameters and depth `L` is at most of the "
    "order `s*L*log(n)`.",
    whose="ours",
)
SPARSITY = _result(
    "A lower bound on the number of parameters",
    "Fewer than of the order of `eps^(-d/beta)/(L*log(1/eps))` parameters leave an error `eps` "
    "on some Hölder function.",
)
WAVELETS = _result(
    "Wavelet estimators are slower",
    "For a smooth function of the sum of the inputs, networks attain a rate that is free of the "
    "dimension, and wavelet thresholding does not.",
)
INTERPOLATION = _result(
    "Interpolation by a shallow network",
    "With a continuous activation that is no polynomial, `n` units interpolate `n` data points.",
    whose="ours",
)
TRAINING = _result(
    "Training to zero error",
    "Gradient descent fits the data if the network is wide enough, and in a simplified model it "
    "tends to a cubic spline.",
)
RIEMANN = _result(
    "A shallow network as a Riemann sum",
    "A function with g(0) = g'(0) = 0 is the integral of g''(u) times `relu(x - u)`, and is "
    "approximately the Riemann sum with `m` units.",
    whose="authors",
    note="The error bounds are ours.",
    gap="Only three polynomials are checked.",
)
