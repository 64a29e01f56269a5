repo:
  namespace: spotwise
  api: v2.2
