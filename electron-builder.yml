appId: app.dataportal.desktop
artifactName: DataPortal-${version}-${os}-${arch}.${ext}
directories:
  output: release
  buildResources: assets
files:
  - index.js
  - dist/**
  - assets/*.png
  - package.json
  - LICENSE
  # Electron loads better-sqlite3's prebuilt N-API binary; the copy for Node 20 and the C sources are not needed.
  - '!node_modules/better-sqlite3-node20/**'
  - '!node_modules/better-sqlite3/{deps,src}/**'
# Transfers run on worker threads that import ES modules and native drivers, and plain files are safest for both.
asar: false
npmRebuild: false
publish: null

win:
  target:
    - target: nsis
      arch: [x64, arm64]
nsis:
  oneClick: false
  allowToChangeInstallationDirectory: true

mac:
  category: public.app-category.developer-tools
  # Apple silicon runs no unsigned program, so the app is signed ad hoc. The hardened runtime would then refuse
  # Electron's frameworks, which have another signer.
  identity: '-'
  hardenedRuntime: false
  target:
    - target: dmg
      arch: [x64, arm64]

linux:
  category: Development
  executableName: dataportal-desktop
  maintainer: DataPortal
  # No AppImage: its launcher turns Chromium's sandbox off.
  target:
    - target: deb
      arch: [x64, arm64]
    - target: tar.gz
      arch: [x64, arm64]
