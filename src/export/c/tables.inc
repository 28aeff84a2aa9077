enum { term_convolution, term_max, term_average, term_fractional }; /* NOLINT(performance-enum-size) */
enum { step_input, step_hidden, step_output };                      /* NOLINT(performance-enum-size) */

/* One part of a node's sum: an edge from the maps at `source` in the arena. */
struct Term {
  int32_t source;
  int32_t weights; /* its first weight, or for a fractional pooling its first span */
  int32_t factors; /* among the constants, one for each channel of the node */
  int16_t kind, height, width, channels, zero, shift;
  int16_t kernel_y, kernel_x, stride_y, stride_x, padding_y, padding_x, groups, pool_y, pool_x;
};

/* One node. Its constants are the activation's leak, slope and cap, and then for each channel a bias, a factor after
   the activation and, if it has a third row, an input's factor or an offset after the activation. */
struct Step {
  int32_t target; /* in the arena, or among the logits */
  int32_t constants;
  int16_t role, height, width, channels, terms, zero, shift, has_offsets, first_channel, padding;
};
