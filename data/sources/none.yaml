# As a `source`, turns the study off. As `images` or `weights`, means that there is no such file.
kind: none
