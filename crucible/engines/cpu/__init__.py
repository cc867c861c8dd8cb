"""The CPU backend for Llama, Qwen2 and Mistral models: numba kernels over a paged KV cache with prefix sharing."""
