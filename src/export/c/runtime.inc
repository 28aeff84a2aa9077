/* Maps are [row][column][channel], and filters [output channel][row][column][input channel of the group]. */
struct Tables {
  const struct Step* steps;
  const struct Term* terms;
  const value_t* weights;
  const constant_t* constants;
  const int16_t* spans;
  int step_count, input_width, input_channels;
};

static sum_t convolve_at(const struct Term* term, const value_t* maps, const value_t* filter, int y, int x) {
  const int32_t depth = term->channels / term->groups;
  const int32_t top = (int32_t)y * term->stride_y - term->padding_y;
  const int32_t left = (int32_t)x * term->stride_x - term->padding_x;
  const int32_t first = left < 0 ? -left : 0;
  const int32_t end = left + term->kernel_x > term->width ? term->width - left : term->kernel_x;
  /* With one group, the taps of a row lie side by side. */
  const int32_t run = term->groups == 1 ? (end - first) * depth : depth;
  const int32_t taps = term->groups == 1 ? end - first : 1;
  const sum_t zero = term->zero;
  sum_t sum = 0;
  for (int32_t row = top < 0 ? -top : 0; row < term->kernel_y && top + row < term->height; ++row) {
    for (int32_t column = first; column < end; column += taps) {
      const value_t* in = maps + ((top + row) * term->width + left + column) * term->channels;
      const value_t* weight = filter + (row * term->kernel_x + column) * depth;
      for (int32_t i = 0; i < run; ++i) sum += (in[i] - zero) * weight[i];
    }
  }
  return sum;
}

static sum_t convolve(const struct Tables* net, const struct Step* step, const struct Term* term, const value_t* maps,
                      int y, int x, int channel) {
  const int32_t depth = term->channels / term->groups;
  const value_t* filter = net->weights + term->weights + channel * depth * term->kernel_y * term->kernel_x;
  sum_t best = 0;
  maps += channel / (step->channels / term->groups) * depth;
  for (int i = 0; i < term->pool_y * term->pool_x; ++i) {
    const sum_t sum =
        convolve_at(term, maps, filter, y * term->pool_y + i / term->pool_x, x * term->pool_x + i % term->pool_x);
    if (i == 0 || sum > best) best = sum;
  }
  return best;
}

static sum_t pool(const struct Tables* net, const struct Step* step, const struct Term* term, const value_t* maps,
                  int y, int x, int channel) {
  int top = y * term->kernel_y;
  int bottom = top + term->kernel_y;
  int left = x * term->kernel_x;
  int right = left + term->kernel_x;
  sum_t result = 0;
  if (channel >= term->channels) return 0;
  if (term->kind == term_fractional) {
    const int16_t* rows = net->spans + term->weights + 2 * y;
    const int16_t* columns = net->spans + term->weights + 2 * (step->height + x);
    top = rows[0];
    bottom = rows[1];
    left = columns[0];
    right = columns[1];
  }
  for (int32_t row = top; row < bottom; ++row) {
    for (int32_t column = left; column < right; ++column) {
      const sum_t value = maps[(row * term->width + column) * term->channels + channel] - (sum_t)term->zero;
      if (term->kind == term_average) {
        result += value;
      } else if ((row == top && column == left) || value > result) {
        result = value;
      }
    }
  }
  return result;
}

static real_t activate(real_t x, const constant_t* shape) {
  real_t gate = shape[1] > 0 ? one / 2 + scaled(x, shape[1], 16) : x > 0 ? one : 0;
  gate = gate < shape[0] ? shape[0] : gate > one ? one : gate;
  x = scaled(x, (constant_t)gate, 16);
  return x < shape[2] ? x : shape[2];
}

static real_t node_value(const struct Tables* net, const struct Step* step, const struct Term* terms,
                         const uint8_t* input, const value_t* arena, int y, int x, int channel) {
  const constant_t* own = net->constants + step->constants + 3 + channel;
  real_t total = own[0];
  if (step->role == step_input) {
    const int32_t row = y - step->padding;
    const int32_t column = x - step->padding;
    if (row < 0 || column < 0 || y >= step->height - step->padding || x >= step->width - step->padding) {
      total = 0;
    } else {
      total += scaled(input[(row * net->input_width + column) * net->input_channels + step->first_channel + channel],
                      own[2 * step->channels], 8);
    }
  }
  for (const struct Term* term = terms; term < terms + step->terms; ++term) {
    const value_t* maps = arena + term->source;
    const sum_t sum = term->kind == term_convolution ? convolve(net, step, term, maps, y, x, channel)
                                                     : pool(net, step, term, maps, y, x, channel);
    total += scaled(sum, net->constants[term->factors + channel], term->shift);
  }
  total = scaled(activate(total, net->constants + step->constants), own[step->channels], step->shift);
  return total + (step->has_offsets ? own[2 * step->channels] : 0) + step->zero * one;
}

static void run_network(const struct Tables* net, const uint8_t* input, value_t* arena, float* logits) {
  const struct Term* terms = net->terms;
  for (const struct Step* step = net->steps; step < net->steps + net->step_count; terms += step->terms, ++step) {
    int32_t place = step->target;
    for (int y = 0; y < step->height; ++y) {
      for (int x = 0; x < step->width; ++x) {
        for (int channel = 0; channel < step->channels; ++channel, ++place) {
          const real_t value = node_value(net, step, terms, input, arena, y, x, channel);
          if (step->role == step_output) {
            logits[place] = (float)value * (1.0F / (float)one);
          } else {
            arena[place] = stored(value);
          }
        }
      }
    }
  }
}
