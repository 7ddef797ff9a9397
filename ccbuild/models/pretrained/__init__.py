"""The pretrained model: a frozen ImageNet backbone helps to predict a colour map and a smooth shading."""
