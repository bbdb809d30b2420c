# Each study's plan at each size. `tiny` is for tests, `small` for a CPU, and `full` is the source's size.
interface:
  tiny: {seeds: [0], base_model: HuggingFaceTB/SmolLM2-135M, layer: 28, ranks: [1], steps: 2, batch_size: 4,
         train_count: 1, test_count: 1, max_digits: 1}
  small: {seeds: [0, 1], steps: 80, batch_size: 12, train_count: 14, test_count: 10}
  full: {seeds: [0, 1, 2], steps: 2000, batch_size: 64, train_count: 1000, test_count: 1000}
joint:
  tiny: {seeds: [0], vocabulary: 300, width: 32, layers: 1, mlp_width: 64, length: 48, steps: 4, batch_size: 20,
         learning_rate: 0.003, measure_every: 2, test_count: 1}
  small: {seeds: [0, 1, 2], vocabulary: 1024, width: 128, layers: 3, mlp_width: 320, length: 64, steps: 1200,
          batch_size: 20, learning_rate: 0.003, measure_every: 150, test_count: 100}
  full: {seeds: [0, 1, 2], vocabulary: 8192, width: 384, layers: 8, mlp_width: 1312, length: 256, steps: 10000,
         batch_size: 60, learning_rate: 0.001, measure_every: 500, test_count: 1000}
staged:
  tiny: {seeds: [0], facts: 20, max_digits: 2, arithmetic_steps: 2, steps: 4, batch_size: 8, measure_every: 2,
         test_count: 1}
  small: {seeds: [0, 1, 2, 3, 4], facts: 150, max_digits: 2, arithmetic_steps: 800, steps: 2400, batch_size: 32,
          measure_every: 200, test_count: 20}
  full: {seeds: [0, 1, 2, 3, 4], facts: 20000, max_digits: 3, arithmetic_steps: 40000, steps: 70000,
         batch_size: 128, measure_every: 2500, test_count: 100}
