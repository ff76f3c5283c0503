"""Hypothesis strategies for shapes and strides."""

import samples
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes


@st.composite
def views(draw, dtype, shape):
    """A tensor of this shape with any order of dimensions, gaps and offset."""
    order = draw(st.permutations(range(len(shape))))
    strides, extent = [0] * len(shape), draw(st.integers(1, 2))
    for dim in order:
        strides[dim] = extent
        extent = extent * max(shape[dim], 1) + draw(st.sampled_from([0, 0, 1]))
    offset = draw(st.integers(0, 3))
    storage = samples.random_values(dtype, extent + offset, seed=draw(st.integers(0, 9)))
    return storage.as_strided(shape, strides, offset)


SHAPES = st.one_of(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=8, min_side=1, max_side=2),
    mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=5),
    mutually_broadcastable_shapes(num_shapes=2, min_dims=1, max_dims=2, min_side=1, max_side=90),
)
