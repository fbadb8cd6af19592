site_name: My course

theme:
  name: material
  font: false # the reader's own fonts, so that the site needs no network
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to light}

plugins:
  - search
  - derive:
      check: true # judge the steps that you write by hand, too

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
