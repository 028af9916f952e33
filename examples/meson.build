examples = {}
foreach name : ['share-frame']
  examples += {name: executable(name, 'c' / name + '.c', dependencies: gsched_dep)}
endforeach
