"""Residual stream: each token's vector on its way through the layers."""
