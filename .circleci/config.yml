# Deployment needs a context "dockerhub" with DOCKERHUB_USER, DOCKERHUB_TOKEN and DOCKERHUB_IMAGE.
version: 2.1

executors:
  linux:
    machine:
      image: ubuntu-2204:current
    resource_class: large

commands:
  load-image:
    steps:
      - attach_workspace:
          at: workspace
      - run: docker load --input workspace/image.tar

jobs:
  build:
    executor: linux
    steps:
      - checkout
      - run:
          name: Build the image that may be published, without Eve
          command: |
            test -z "$CIRCLE_TAG" || test "${CIRCLE_TAG#v}" = "$(cat version)"
            docker build --platform linux/amd64 --build-arg WITH_EVE=no --tag het_bids .
            test "$(docker image inspect --format '{{.Size}}' het_bids)" -lt 2500000000
            mkdir workspace && docker save --output workspace/image.tar het_bids
      - persist_to_workspace:
          root: workspace
          paths: [image.tar]

  test:
    executor: linux
    steps:
      - load-image
      - run:
          name: Run both levels read-only, offline and as an unknown user
          no_output_timeout: 20m
          command: |
            mkdir -m 777 demo out
            run() { docker run --rm --read-only --network none --user 12345:12345 "$@"; }
            run het_bids --version
            run -v "$PWD/demo:/demo" --entrypoint het het_bids demo /demo
            for level in participant group; do
              run -v "$PWD/demo/bids:/bids:ro" -v "$PWD/out:/out" het_bids /bids /out "$level"
            done
            cmp demo/derivatives/group/het.tsv out/group/het.tsv
      - store_artifacts:
          path: out/group

  deploy:
    executor: linux
    steps:
      - load-image
      - run: |
          echo "$DOCKERHUB_TOKEN" | docker login --username "$DOCKERHUB_USER" --password-stdin
          for tag in "${CIRCLE_TAG#v}" latest; do
            docker tag het_bids "$DOCKERHUB_IMAGE:$tag"
            docker push "$DOCKERHUB_IMAGE:$tag"
          done

workflows:
  build-test-deploy:
    jobs:
      - build:
          filters: &tags-too
            tags:
              only: /.*/
      - test:
          requires: [build]
          filters: *tags-too
      - deploy:
          requires: [test]
          context: [dockerhub]
          filters:
            branches:
              ignore: /.*/
            tags:
              only: /^v?\d+\.\d+\.\d+$/
