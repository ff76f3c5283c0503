"""The operators and their rules, as C++ defines them. Every other part may import this."""
