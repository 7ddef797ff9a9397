"""The pretrained model: an ImageNet backbone helps to predict a colour map and a smooth shading."""
