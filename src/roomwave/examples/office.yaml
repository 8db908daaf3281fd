# An office floor of 36 x 20 m: open desks around a concrete core, glass meeting rooms, offices and a kitchen.
roomwave_plan: 1
name: Example office
height_m: 3
floor: {material: concrete, thickness_m: 0.25}
ceiling: {material: concrete, thickness_m: 0.25}

walls:
  # The facade, anticlockwise from the south-west corner
  - points_m: [[0, 0], [31, 0]]
    <<: &facade {material: concrete, thickness_m: 0.25}
    windows:
      - &window {at_m: 2.5, width_m: 3, height_m: 1.7}
      - {<<: *window, at_m: 6.5}
      - {<<: *window, at_m: 10.5}
      - {<<: *window, at_m: 14.5}
      - {<<: *window, at_m: 18.5}
      - {<<: *window, at_m: 22.5}
      - {<<: *window, at_m: 28, width_m: 4.5}
  - points_m: [[31, 0], [34.536, 1.464], [36, 5]]
    <<: *facade
    curved: true
    windows: [{at_m: 3.93, width_m: 7, base_m: 0.3, height_m: 2.4}]
  - points_m: [[36, 5], [36, 20]]
    <<: *facade
    windows: [{<<: *window, at_m: 2.2}, {<<: *window, at_m: 6.5}, {<<: *window, at_m: 12.5}]
  - points_m: [[36, 20], [0, 20]]
    <<: *facade
    windows:
      - {<<: *window, at_m: [2, 20], width_m: 2.4}
      - {<<: *window, at_m: [6, 20], width_m: 2.4}
      - {<<: *window, at_m: [10, 20], width_m: 2.4}
      - {<<: *window, at_m: [14, 20], width_m: 2.4}
      - {<<: *window, at_m: [18.5, 20]}
      - {<<: *window, at_m: [23.5, 20]}
      - {<<: *window, at_m: [32.5, 20], width_m: 5}
  - points_m: [[0, 20], [0, 0]]
    <<: *facade
    windows: [{<<: *window, at_m: 9}, {<<: *window, at_m: 13}, {<<: *window, at_m: 17}]

  # The core: stairs, two lifts and washrooms
  - points_m: [[14, 7], [24, 7], [24, 13], [14, 13]]
    closed: true
    <<: &core {material: concrete, thickness_m: 0.2}
    doors:
      - {at_m: [15.5, 13]}
      - &lift {at_m: [18, 7], width_m: 1.1, material: metal, thickness_m: 0.01}
      - {<<: *lift, at_m: [20, 7]}
      - {at_m: [19, 13]}
      - {at_m: [24, 8.5]}
      - {at_m: [24, 11.5]}
  - {<<: *core, points_m: [[17, 7], [17, 13]]}
  - {<<: *core, points_m: [[21, 7], [21, 13]]}
  - {<<: *core, points_m: [[17, 9.5], [21, 9.5]]}
  - {<<: *core, points_m: [[19, 7], [19, 9.5]]}
  - {points_m: [[21, 10], [24, 10]], material: brick, thickness_m: 0.12}

  # Offices along the north side
  - points_m: [[0, 15.5], [16, 15.5]]
    doors: [{at_m: 3.2}, {at_m: 4.8, open: true}, {at_m: 11.2, open: true}, {at_m: 12.8}]
  - points_m: [[4, 15.5], [4, 20]]
  - points_m: [[8, 15.5], [8, 20]]
  - points_m: [[12, 15.5], [12, 20]]
  - points_m: [[16, 15.5], [16, 20]]

  # Glass meeting rooms
  - points_m: [[16, 15.5], [26, 15.5]]
    <<: &glass {material: glass, thickness_m: 0.012}
    doors: [&glass_door {<<: *glass, at_m: 0.9}, {<<: *glass_door, at_m: 9.1, open: true}]
  - points_m: [[21, 15.5], [21, 20]]
  - points_m: [[36, 14], [29, 14]]
    <<: *glass
    doors: [{<<: *glass_door, at_m: 5.8, width_m: 1.6}]
  - points_m: [[28.5, 9.5], [30, 11], [31.5, 9.5]]
    <<: *glass
    curved: true
    closed: true
    doors: [{<<: *glass_door, at_m: [28.5, 9.5], open: true}]

  # The server room and the kitchen
  - points_m: [[26, 20], [26, 15.5], [29, 15.5]]
    <<: &brick {material: brick, thickness_m: 0.2}
    doors: [{at_m: [27.5, 15.5], material: metal, thickness_m: 0.01}]
  - {<<: *brick, points_m: [[29, 14], [29, 20]]}
  - {<<: *brick, points_m: [[25, 0], [25, 4.5], [28, 4.5]]}

furniture:
  - {label: column, at_m: [7, 7], size_m: [0.5, 0.5, 3], material: concrete, thickness_m: 0.25, repeat: [1, 2], step_m: [0, 6]}
  - &desks {label: desk, shape: table, at_m: [2.5, 2.2], size_m: [1.6, 3.2, 0.74], material: chipboard, thickness_m: 0.03,
            repeat: [6, 1], step_m: [3.9, 0]}
  - {<<: *desks, at_m: [2.5, 10], repeat: [3, 1]}
  - {<<: *desks, at_m: [2, 18.3], size_m: [1.8, 0.8, 0.74], repeat: [4, 1], step_m: [4, 0]}
  - &screens {label: screen, at_m: [2.5, 2.2], size_m: [0.04, 3.2, 0.55], base_m: 0.75, material: chipboard,
              thickness_m: 0.01, repeat: [6, 1], step_m: [3.9, 0]}
  - {<<: *screens, at_m: [2.5, 10], repeat: [3, 1]}
  - &table {label: table, shape: table, at_m: [18.5, 17.9], size_m: [2.8, 1.2, 0.74], thickness_m: 0.03}
  - {<<: *table, at_m: [23.5, 17.9]}
  - {<<: *table, at_m: [32.5, 17.2], size_m: [4.4, 1.6, 0.74]}
  - {<<: *table, at_m: [30, 2], size_m: [1, 1, 0.74], repeat: [2, 2], step_m: [2.6, 2.4]}
  - {label: kitchen counter, at_m: [25.45, 1.9], size_m: [0.6, 3, 0.9], material: chipboard}
  - {label: refrigerator, at_m: [25.5, 3.9], size_m: [0.7, 0.7, 1.9], material: metal, thickness_m: 0.002}
  - {label: rack, at_m: [26.9, 18.6], size_m: [0.58, 1, 2], material: metal, thickness_m: 0.002, repeat: [3, 1], step_m: [0.6, 0]}
  - {label: cabinet, at_m: [1.4, 6.2], size_m: [2.4, 0.45, 1.6], material: metal, thickness_m: 0.002}
  - {label: bookshelf, shape: shelves, at_m: [13.7, 10], size_m: [4, 0.35, 2], angle_deg: 90}
  - {label: sofa, at_m: [35, 10], size_m: [0.9, 2.6, 0.8]}
