"""The texture proposer, after Chen, Lee, Murphy-Chutorian and Triesch.

Gabor jets at a scene's keypoints activate descriptors that all models share (`vocabulary`), and each casts a vote for a
pose (`votes`). Votes that agree (`hough`) are checked by a cascade of correlations (`screen`), and the pair task aligns
what is left (`alignment`, `cylinders`, `proposals`).
"""
