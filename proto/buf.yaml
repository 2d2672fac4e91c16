version: v2
lint:
  use:
    - STANDARD
    - COMMENT_ENUM
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
# Against released.binpb, the interface as last released. At a release, write it anew:
#   buf build proto --exclude-source-info -o proto/released.binpb
breaking:
  use:
    - FILE
